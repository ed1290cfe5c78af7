"""Views, tiles, decisions and the lens, with a network whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmseg_shm.configs import READY_MODEL
from mmseg_shm.datasets.tokaido_format import LAYERS
from mmseg_shm.errors import InputError
from mmseg_shm.inference.card import View
from mmseg_shm.inference.deriving import TILE, card_for
from mmseg_shm.inference.opening import open_model
from mmseg_shm.inference.segmenter import Segmenter
from mmseg_shm.inspection.models import Models
from mmseg_shm.kinds import KindChoices
from mmseg_shm.layers import CLEAR, Layer, to_metainfo


def layer(*classes):
    return Layer("label", ["background", *classes], [CLEAR, *[(9, 9, 9)] * len(classes)])


class DarkIsClassOne:
    """Its depth is the grey level."""

    def __init__(self, *layers, depth=False, trained_shrunk=False):
        self.card, self.sizes = card_for(to_metainfo(layers, depth), View(shrink_to=500), trained_shrunk), []
        self.counts = [len(layer.classes) for layer in layers] + [1] * depth
        self.segmenter = Segmenter(self.card, self)

    def __call__(self, photo):
        self.sizes.append(photo.shape[:2])
        grey = photo[..., 0].astype(np.float32)
        channels = [grey, np.full_like(grey, 100), *[0 * grey] * 6]
        return np.stack([channel for count in self.counts for channel in channels[:count]])


@pytest.mark.parametrize("keep_scores", [False, True])
def test_tiles_leave_no_trace_in_the_mask(keep_scores):
    photo = np.random.default_rng(0).choice(np.uint8([20, 200]), (1700, 1800, 3))
    network = DarkIsClassOne(layer("crack"))
    assert np.array_equal(network.segmenter(photo, keep_scores=keep_scores).maps["label"], photo[..., 0] < 100)
    assert len(network.sizes) == 4
    assert max(map(max, network.sizes)) <= TILE


def test_components_and_depth_see_the_whole_scene_and_damage_every_pixel():
    photo = np.full((600, 1000, 3), 200, np.uint8)
    photo[:, 501] = 60
    network = DarkIsClassOne(*LAYERS.values(), depth=True)
    maps = network.segmenter(photo).maps
    assert sorted(network.sizes) == [(300, 500), (600, 1000)]
    assert (maps["damage"].sum(), maps["component"].sum()) == (600, 0)
    assert [values.shape for values in maps.values()] == [(600, 1000), (600, 1000), (300, 500)]
    network.segmenter(photo[:, :500][:400])
    assert network.sizes[2:] == [(400, 500)]


def test_a_model_that_learnt_on_shrunk_photos_keeps_to_them():
    network = DarkIsClassOne(layer("crack"), trained_shrunk=True)
    network.segmenter(np.zeros((600, 1000, 3), np.uint8))
    assert network.sizes == [(300, 500)]


@pytest.mark.parametrize(
    ("learnt", "width", "focal_px", "metres"),
    [(400, 1000, 800, 8), (400, 1000, 1600, 16), (400, 250, 200, 4), (400, 1000, None, 8), (None, 1000, 1600, 8)],
)
def test_depth_allows_for_the_lens_in_the_pixels_that_the_network_sees(learnt, width, focal_px, metres):
    network = DarkIsClassOne(depth=True)
    segmenter = Segmenter(replace(network.card, focal_px=learnt), network)
    assert segmenter(np.full((100, width, 3), 8, np.uint8), focal_px).maps["depth"] == pytest.approx(metres)


@given(st.floats(0.05, 0.95))
def test_one_channel_is_cut_where_its_sigmoid_reaches_the_threshold(threshold):
    logits = np.linspace(-4, 4, 64, dtype=np.float32).reshape(1, 8, 8)
    card = DarkIsClassOne(layer("crack")).card
    found = Segmenter(replace(card, threshold=threshold), lambda _: logits)(np.zeros((8, 8, 3), np.uint8))
    assert np.array_equal(found.maps["label"], 1 / (1 + np.exp(-logits[0])) > threshold)
    with pytest.raises(InputError, match="gives 1 channels, but its classes need 2"):
        Segmenter(card, lambda _: logits)(np.zeros((8, 8, 3), np.uint8))


def test_two_models_get_a_layer_each_unless_they_do_the_same():
    models = [DarkIsClassOne(layer("Column", "steel girder")).segmenter, DarkIsClassOne(layer("cracks")).segmenter]
    maps = Models(models, KindChoices()).segment(None, np.zeros((8, 8, 3), np.uint8), None).maps
    assert list(maps) == ["component", "damage"]
    with pytest.raises(InputError, match="Two models predict background, cracks"):
        Models([models[1]] * 2, KindChoices())


def test_the_operating_point_keeps_the_faint_end_of_a_clear_crack_and_drops_a_faint_line():
    margins = np.full((20, 60), -5, np.float32)
    margins[3, :30], margins[3, 30:50], margins[3, 50:] = 4, 2, 1  # 98%, 88% and 73% sure.
    margins[10], margins[15, :29] = 2, 4
    segmenter = Segmenter(open_model(READY_MODEL).card, lambda photo: np.stack([0 * margins, margins]))
    for keep_scores in (False, True):
        found = segmenter(np.zeros((20, 60, 3), np.uint8), keep_scores=keep_scores).maps["label"]
        assert np.argwhere(found).tolist() == [[3, column] for column in range(50)]
