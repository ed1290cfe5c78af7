"""Tiles, the two views of a large photo, and several models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmseg_shm.datasets.tokaido_format import LAYERS
from mmseg_shm.errors import InputError
from mmseg_shm.inspection.rules import load_rules
from mmseg_shm.inspection.segmenting import TILE, ModelCard, Segmenter
from mmseg_shm.layers import CLEAR, Layer, to_metainfo
from mmseg_shm.tiling import blended_pieces


def layer(*classes, name="label"):
    return Layer(name, ["background", *classes], [CLEAR, *[(9, 9, 9)] * len(classes)])


class DarkIsClassOne:
    def __init__(self, *layers, depth=False, trained_shrunk=False):
        self.card, self.sizes = ModelCard(to_metainfo(layers, depth), 500, trained_shrunk), []
        self.counts = [len(layer.classes) for layer in layers] + [1] * depth

    def scores(self, photo):
        self.sizes.append(photo.shape[:2])
        grey = photo[..., 0].astype(np.float32)
        channels = [grey, np.full_like(grey, 100), *[0 * grey] * 6]
        return np.stack([channel for count in self.counts for channel in channels[:count]])


def test_a_crack_across_four_tiles_is_one_defect_of_its_untiled_length(draw_crack, measure):
    drawn = draw_crack([[(300, 300), (1500, 400), (1600, 1500), (200, 1300)]], 5, size=(1700, 1800))
    network = DarkIsClassOne(layer("crack"))
    tiled = Segmenter([network], load_rules())(drawn.photo)["label"]
    assert len(network.sizes) == 4
    assert max(map(max, network.sizes)) <= TILE
    whole = network.scores(drawn.photo).argmax(0).astype(np.uint8)
    (crack,), (untiled,) = (measure(drawn.photo, mask).defects for mask in (tiled, whole))
    assert crack.length_px.value == pytest.approx(untiled.length_px.value, rel=1e-3)
    assert crack.length_px.value == pytest.approx(drawn.length, rel=0.03)


@given(st.tuples(*[st.integers(1, 300)] * 2), st.integers(40, 100), st.integers(1, 20))
def test_tiles_that_disagree_leave_no_seam_and_cover_each_pixel_once(size, tile, overlap):
    answers, blended, visits = np.random.default_rng(0), np.zeros(size), np.zeros(size)
    for window, scores in blended_pieces(
        lambda window: np.full_like(blended[window], answers.integers(2)), size, (tile, tile), (overlap, overlap)
    ):
        blended[window] = scores
        visits[window] += 1
    assert (visits == 1).all()
    assert max(np.abs(np.diff(blended, axis=axis)).max(initial=0) for axis in (0, 1)) <= 1 / overlap + 1e-6


def test_components_and_depth_see_the_whole_scene_and_damage_every_pixel():
    photo = np.full((600, 1000, 3), 200, np.uint8)
    photo[:, 501] = 60
    network = DarkIsClassOne(*LAYERS.values(), depth=True)
    maps = Segmenter([network], load_rules())(photo)
    assert sorted(network.sizes) == [(300, 500), (600, 1000)]
    assert (maps["damage"].sum(), maps["component"].sum()) == (600, 0)
    assert [values.shape for values in maps.values()] == [(600, 1000), (600, 1000), (300, 500)]


@pytest.mark.parametrize(("name", "size"), [("graffiti", (300, 500)), ("crack", (600, 1000))])
def test_a_model_that_learnt_on_shrunk_photos_keeps_to_them_for_large_things(name, size):
    network = DarkIsClassOne(layer(name), trained_shrunk=True)
    Segmenter([network], load_rules())(np.zeros((600, 1000, 3), np.uint8))
    assert network.sizes == [size]


def test_two_models_get_a_layer_each_unless_they_do_the_same():
    models = [DarkIsClassOne(layer("Column", "steel girder")), DarkIsClassOne(layer("cracks"))]
    assert list(Segmenter(models, load_rules())(np.zeros((8, 8, 3), np.uint8))) == ["component", "damage"]
    with pytest.raises(InputError, match="Two models predict background, cracks"):
        Segmenter([models[1]] * 2, load_rules())
