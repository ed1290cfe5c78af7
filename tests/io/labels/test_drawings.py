"""LabelMe and COCO files."""

import base64
import contextlib
import io
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from mmseg_shm.errors import InputError
from mmseg_shm.io.labels.coco import read_coco
from mmseg_shm.io.labels.labelme import read_labelme

REUSES_TMP_PATH = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
TABLE = {0: 0, "a": 1, "b": 2}


def labelme(path, *shapes, encoding="utf-8"):
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": 40, "imageWidth": 50}), encoding)
    return read_labelme(path)


def shape(kind, *points, label="a", **more):
    return {"label": label, "shape_type": kind, "points": points, **more}


def png(mask):
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize(
    ("drawn", "pixels"),
    [
        (shape("polygon", (2, 3), (11, 3), (11, 7), (2, 7)), 10 * 5),  # LabelMe includes the outline.
        (shape(None, (0, 0), (9, 0), (0, 9)), 55),
        (shape("rectangle", (60, 9), (45, 0)), 5 * 10),
        (shape("line", (5, 20), (24, 20)), 20 * 10),
        (shape("linestrip", (5, 20), (15, 20), (24, 20)), 20 * 10),
        (shape("circle", (20, 20), (23, 24)), 97),
        (shape("point", (20, 20)), 97),
        (shape("mask", (4, 5), (6, 7), mask=png(np.eye(3, dtype=np.uint8))), 3),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_kind_of_shape(tmp_path, drawn, pixels, encoding):
    assert labelme(tmp_path / "x.json", drawn, encoding=encoding).classes(TABLE).sum() == pixels


def test_later_shapes_cover_earlier_ones_unless_they_are_another_layers(tmp_path):
    boxes = {"a": (9, 9), "b": (4, 9), "_background_": (0, 9)}
    drawing = labelme(
        tmp_path / "x.json", *(shape("rectangle", (0, 0), end, label=name) for name, end in boxes.items())
    )
    assert np.bincount(drawing.classes(TABLE).ravel()).tolist() == [1910, 50, 40]
    assert drawing.classes({**TABLE, "b": None}).sum() == 90
    with pytest.raises(InputError, match="holds 'b', which no class has"):
        drawing.classes({0: 0, "a": 1})


def coco(*segmentations):
    return {
        "images": [{"id": 7, "file_name": "x.jpg", "height": 40, "width": 50}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [{"image_id": 7, "category_id": 1, "segmentation": one} for one in segmentations],
    }


def test_both_kinds_of_run_length_code(tmp_path):
    mask = np.asfortranarray(np.random.default_rng(0).integers(2, size=(40, 50), dtype=np.uint8))
    mask[:, 0] = 0
    codes = (
        {"size": [40, 50], "counts": coco_mask.encode(mask)["counts"].decode()},
        {"size": [40, 50], "counts": [3, 5, 1992]},
    )
    (tmp_path / "x.json").write_text(json.dumps(coco(*codes)))
    mask[3:8, 0] = 1
    assert np.array_equal(read_coco(tmp_path / "x.json")[0][1].classes(TABLE), mask)


def test_a_real_coco_export_gives_pycocotools_pixels(real_data):
    path = real_data("crspee_coco_json") / "validation.json"
    reference = COCO(path)
    for (name, drawing), (number, image) in zip(read_coco(path), reference.imgs.items(), strict=True):
        expected = np.zeros((image["height"], image["width"]), np.uint8)
        for annotation in reference.imgToAnns[number]:
            expected[reference.annToMask(annotation) > 0] = annotation["category_id"]
        assert name == image["file_name"]
        assert np.array_equal(drawing.classes({0: 0, "cracks": 1, "spalling": 2}), expected)


numbers = st.integers(-60, 2100) | st.floats()
anything = st.recursive(
    st.none() | numbers | st.text(max_size=6) | st.sampled_from(["a", "circle", "mask", "line", "point", "rectangle"]),
    lambda inner: st.lists(inner, max_size=8) | st.fixed_dictionaries({"size": st.just([40, 50]), "counts": inner}),
)


def spoilt(document, data):
    """With one value, at any depth, replaced or left out."""
    if not isinstance(document, dict | list) or not data.draw(st.integers(0, 4)):
        return data.draw(anything)
    copy = document.copy()
    key = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    copy[key] = spoilt(copy[key], data)
    if copy[key] is None:
        del copy[key]
    return copy


@REUSES_TMP_PATH
@given(st.data(), st.booleans())
def test_any_document_gives_labels_or_an_error(tmp_path, data, is_coco):
    triangle = [[1, 1], [30, 5], [9, 30]]
    whole = {"shapes": [shape("polygon", points=triangle)], "imageHeight": 40, "imageWidth": 50}
    if is_coco:
        whole = coco([[1, 1, 30, 5, 9, 30]], {"size": [40, 50], "counts": [3, 5, 1992]})
    (path := tmp_path / "x.json").write_text(json.dumps(spoilt(whole, data)))
    with contextlib.suppress(InputError):
        for drawing in [one for _, one in read_coco(path)] if is_coco else [read_labelme(path)]:
            classes = drawing.classes(TABLE)
            assert (classes.shape, classes.max() <= 1) == (drawing.size, True)


@pytest.mark.parametrize(
    ("segmentation", "message"),
    [
        ([], "has no segmentation"),
        ({"size": [50, 40], "counts": [2000]}, "is for the size"),
        ({"size": [40, 50], "counts": [3, 5]}, "is damaged"),
        ({"size": [40, 50], "counts": "35o"}, "is damaged"),
        ([[0, 0, 1e9, 0, 5, 5]], "far outside"),
    ],
)
def test_broken_annotations_are_named(tmp_path, segmentation, message):
    (tmp_path / "x.json").write_text(json.dumps(coco(segmentation)))
    with pytest.raises(InputError, match=rf"x\.json .*{message}"):
        read_coco(tmp_path / "x.json")[0][1].classes(TABLE)
