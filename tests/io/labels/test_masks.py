"""Mask and depth files as people save them."""

import numpy as np
import pytest
from PIL import Image

from mmseg_shm.errors import InputError
from mmseg_shm.io.labels.classes import name_values, parse_class_option
from mmseg_shm.io.labels.depth import DepthFile
from mmseg_shm.io.labels.masks import read_mask

BINARY = {0: 0, 255: 1}
CRACK = np.zeros((32, 48), np.uint8)
CRACK[8:24, 16:20] = 1


def saved(folder, image, name="mask.png", **options):
    image.save(folder / name, **options)
    return folder / name


def paletted(indices, colours):
    image = Image.fromarray(np.array(indices, np.uint8))
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda grey, mode=mode: grey.convert(mode) for mode in ("L", "P", "1", "RGB", "RGBA", "LA")),
        lambda grey: grey.convert("RGB").convert("P"),
        lambda grey: grey.convert("RGB").quantize(2),
        lambda grey: paletted(1 - CRACK, [(255, 255, 255), (0, 0, 0)]),
        lambda grey: Image.fromarray(np.asarray(grey).astype(np.uint16)),
        lambda grey: Image.merge("RGBA", [Image.new("L", grey.size, 255)] * 3 + [grey]),
    ],
)
def test_every_image_mode_gives_the_same_labels(tmp_path, convert):
    mask = read_mask(saved(tmp_path, convert(Image.fromarray(CRACK * 255))))
    assert mask.values == {0, 255}
    assert np.array_equal(mask.classes({**BINARY, 1: 1}), CRACK)


def test_a_palette_is_read_by_index_or_by_colour_as_the_table_says(tmp_path):
    mask = read_mask(saved(tmp_path, paletted([[0, 1, 2]], [(0, 0, 0), (128, 0, 0), (0, 128, 0)])))
    assert mask.classes({0: 0, 1: 1, 2: 2}).tolist() == [[0, 1, 2]]
    assert mask.classes({0: 0, (128, 0, 0): 2, (0, 128, 0): 1}).tolist() == [[0, 2, 1]]


def test_16_bit_values_go_through_the_table_or_are_refused(tmp_path):
    mask = read_mask(saved(tmp_path, Image.fromarray(np.array([[0, 256, 300]], np.uint16))))
    assert mask.classes({0: 0, 256: 1, 300: 2}).tolist() == [[0, 1, 2]]
    with pytest.raises(InputError, match=r"mask\.png holds 256, 300, which no class has"):
        mask.classes({0: 0, 44: 1})


def test_a_jpeg_holds_two_classes_and_no_more(tmp_path):
    mask = read_mask(saved(tmp_path, Image.fromarray(CRACK * 255), "mask.jpg", quality=70))
    assert np.array_equal(mask.classes(BINARY), CRACK)
    with pytest.raises(InputError, match=r"mask\.jpg is a JPEG"):
        mask.classes({0: 0, 128: 1, 255: 2})
    three = CRACK * 255
    three[:, 30:] = 204
    with pytest.raises(InputError, match=r"three\.jpg is a JPEG with other levels"):
        read_mask(saved(tmp_path, Image.fromarray(three), "three.jpg"))


@pytest.mark.parametrize(
    ("folder", "table"),
    [
        ("deepcrack/test_lab", BINARY),
        ("jpeg_crack_masks", BINARY),
        ("uav75/val_lab", {0: 0, 255: 1, 204: 2}),
    ],
)
def test_real_masks_match_their_grey_levels(real_data, folder, table):
    paths = sorted(path for path in real_data(folder).iterdir() if path.suffix != ".txt")
    assert len(paths) >= 10
    for path in paths:
        grey = np.asarray(Image.open(path).convert("L"))
        expected = np.where((grey == 204) & (len(table) == 3), 2, grey > 127)
        assert np.array_equal(read_mask(path).classes(table), expected), path


@pytest.mark.parametrize(
    ("files", "options", "classes", "ignore"),
    [
        ([{0, 255}, {0, 1}], [], {"background": [0], "foreground": [1, 255]}, []),
        ([{0, 255}, {0, 1}], ["crack=255"], {"background": [0], "crack": [255, 1]}, []),
        ([{0, 1, 255}, {2}], [], {"class_0": [0], "class_1": [1], "class_2": [2]}, [255]),
        ([{0, 1, 255}], ["crack=1", "ignore=255"], {"background": [0], "crack": [1]}, [255]),
        ([{0, 204, 255}], ["crack=255", "background=204"], {"background": [0, 204], "crack": [255]}, []),
        ([{0, (255, 0, 0)}], [], {"background": [0], "colour_ff0000": [(255, 0, 0)]}, []),
        ([{0, (9, 8, 7)}], ["a=0,0,0", "b=c=#090807"], {"a": [0], "b=c": [(9, 8, 7)]}, []),
    ],
)
def test_class_tables(files, options, classes, ignore):
    named = name_values(files, list(map(parse_class_option, options)))
    assert (named.classes, named.ignore) == (classes, ignore)


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "0, 204, 255.*--class NAME=VALUE"), (["crack"], "not NAME=VALUE"), (["a=255", "b=255"], "two classes")],
)
def test_unclear_classes_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        name_values([{0, 204, 255}], list(map(parse_class_option, options))).table()


def test_holes_and_clipped_depth_are_no_measurements(tmp_path):
    path = saved(tmp_path, Image.fromarray(np.array([[0, 1500, 65535]], np.uint16)))
    np.testing.assert_allclose(DepthFile(path, 0.001).read(), [[0, 1.5, 0]], rtol=1e-6)
    np.save(tmp_path / "depth.npy", np.array([[np.nan, 70.0], [np.inf, -1]]))
    assert DepthFile(tmp_path / "depth.npy", 1.0).read().tolist() == [[0, 70], [0, 0]]


def test_a_coloured_picture_of_depth_is_refused(tmp_path):
    with pytest.raises(InputError, match="picture of depth"):
        DepthFile(saved(tmp_path, Image.new("RGB", (4, 4), (10, 200, 30))), 1.0).read()
