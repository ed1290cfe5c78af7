import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmseg_shm.datasets.transforms.geometry import RandomCentreZoom, RandomZoomCrop, ShrinkPhoto, zoom_and_crop


def scene():
    """A white square of class 1, 12 m away, in a black surround with no depth."""
    square = np.zeros((60, 90), np.uint8)
    square[24:36, 39:51] = 1
    fields = {"gt_seg_map": square, "gt_depth_map": square * np.float32(12)}
    return {"img": np.dstack([square * 255] * 3), **fields, "seg_fields": list(fields)}


@given(st.floats(0.5, 3), st.integers(0, 1000))
def test_photo_labels_and_depth_stay_together(zoom, seed):
    sample = zoom_and_crop(scene(), zoom, (40, 50), np.random.default_rng(seed), keep=(30, 45))
    assert sample["img"].shape[:2] == (min(40, round(60 * zoom)), min(50, round(90 * zoom)))
    inside, brightness = sample["gt_seg_map"] == 1, sample["img"][..., 0]
    assert inside.any()
    assert inside[brightness > 200].all()
    assert not inside[brightness < 55].any()
    np.testing.assert_allclose(sample["gt_depth_map"], inside * 12 / zoom, rtol=0.04)


def test_the_unzoomed_share_of_crops_keeps_the_photos_scale():
    np.random.seed(0)  # noqa: NPY002
    zooms = [RandomZoomCrop((40, 50), zoom=(2, 3), unzoomed=0.25)(scene())["zoom"] for _ in range(400)]
    assert np.mean(np.equal(zooms, 1)) == pytest.approx(0.25, abs=0.06)


def test_a_centre_zoom_keeps_the_canvas_and_divides_depth():
    sample = RandomCentreZoom([1.5])(scene())
    expected = np.zeros((60, 90))
    expected[21:39, 36:54] = 8
    assert np.array_equal(sample["gt_depth_map"], expected)


@pytest.mark.parametrize(("longest_side", "size"), [(30, (20, 30)), (200, (60, 90))])
def test_shrinking_to_the_working_size_leaves_depth_alone(longest_side, size):
    sample = ShrinkPhoto(longest_side)(scene())
    assert sample["img"].shape[:2] == sample["gt_depth_map"].shape == size
    assert set(np.unique(sample["gt_depth_map"])) == {0, 12}
    assert "zoom" not in sample


def test_focused_crops_hold_the_rare_class_and_log_zooms_centre_on_the_geometric_mean():
    samples = [RandomZoomCrop((16, 16), (0.5, 8), log_zoom=True, focus=1)(scene()) for _ in range(300)]
    assert np.mean([sample["gt_seg_map"].any() for sample in samples]) > 0.98
    assert np.median([sample["zoom"] for sample in samples]) == pytest.approx(2, rel=0.2)
    assert np.mean([RandomZoomCrop((16, 16), (0.5, 8))(scene())["gt_seg_map"].any() for _ in range(300)]) < 0.2
