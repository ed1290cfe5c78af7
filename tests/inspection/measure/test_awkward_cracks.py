"""Cracks whose mask or surroundings mislead."""

import cv2
import numpy as np
import pytest

LINE = [[(20, 150), (380, 260)]]


@pytest.mark.parametrize("width", [12, 30, 55])
def test_a_wide_crack_under_a_thin_mask(draw_crack, measure, width):
    (crack,) = measure(draw_crack(LINE, width).photo, draw_crack(LINE, 2).mask).defects
    assert crack.width_px.value == pytest.approx(width, rel=0.05)
    assert crack.width_px.value <= crack.max_width_px.value < 1.1 * width


@pytest.mark.parametrize("centre", [(200, 205), (110, 178)])
@pytest.mark.parametrize("width", [0.8, 3])
def test_a_pore_does_not_set_the_width(draw_crack, measure, width, centre):
    drawn = draw_crack(LINE, width, mask_width=4)
    cv2.circle(drawn.photo, centre, 7, (30, 30, 30), cv2.FILLED)
    cv2.circle(drawn.mask, centre, 7, 1, cv2.FILLED)
    (crack,) = measure(drawn.photo, drawn.mask, mm_per_px=0.2).defects
    assert crack.rated_from_mm <= 0.2 * width <= crack.rated_to_mm < 1.27


def test_the_widest_branch_of_a_mesh_is_found_and_placed(draw_crack, measure):
    steps = range(20, 400, 90)
    mesh = draw_crack([*([(x, 20), (x, 380)] for x in steps), *([(20, y), (380, y)] for y in steps)], 3)
    wide = draw_crack([[(200, 290), (290, 290)]], 10)
    (crack,) = measure(np.minimum(mesh.photo, wide.photo), mesh.mask | wide.mask).defects
    assert crack.max_width_px.value == pytest.approx(10, rel=0.1)
    assert (crack.max_width_x, crack.max_width_y) == (pytest.approx(245, abs=45), pytest.approx(290, abs=2))
    assert crack.length_px.value == pytest.approx(3600, rel=0.03)


@pytest.mark.parametrize("kernel", [np.ones((9, 1)), np.eye(7)[::-1]])
def test_a_shaken_hairline_keeps_its_true_width_in_its_interval(draw_crack, measure, kernel):
    drawn = draw_crack(LINE, 1, mask_width=5, noise=10)
    (crack,) = measure(cv2.filter2D(drawn.photo, -1, kernel / kernel.sum()), drawn.mask, mm_per_px=0.4).defects
    assert crack.rated_from_mm <= 0.4 <= crack.rated_to_mm


def test_a_rough_mask_adds_no_length(draw_crack, measure):
    drawn, rough = draw_crack(LINE, 5), draw_crack(LINE, 9).mask
    rough |= cv2.dilate(rough * (np.random.default_rng(0).random(rough.shape) < 0.03).astype(np.uint8), np.ones((5, 5)))
    crack = measure(drawn.photo, rough).defects[0]
    assert crack.length_px.value == pytest.approx(drawn.length, rel=0.03)


def test_pieces_are_joined_only_where_the_photo_shows_the_crack(draw_crack, measure):
    drawn = draw_crack(LINE, 4)
    drawn.mask[:, 100:115] = drawn.mask[:, 250:270] = 0
    (whole,) = measure(drawn.photo, drawn.mask).defects
    assert whole.length_px.value == pytest.approx(drawn.length, rel=0.03)
    drawn.photo[:, 250:270] = 170
    assert len(measure(drawn.photo, drawn.mask).defects) == 2


def test_a_crack_that_runs_into_a_spall_of_its_class(draw_crack, measure):
    drawn = draw_crack([[(20, 200), (280, 200)]], 5)
    cv2.circle(drawn.mask, (320, 200), 50, 1, cv2.FILLED)
    found = measure(drawn.photo, drawn.mask, ["concrete_damage"], mm_per_px=1)
    crack, spall = sorted(found.defects, key=lambda defect: defect.kind)
    assert (crack.length_mm.value, crack.width_mm.value) == pytest.approx((250, 5), rel=0.05)
    assert spall.diameter_mm.value == pytest.approx(100, rel=0.05)
    assert found.quantities["crack area (mm²)"] + found.quantities["spall area (mm²)"] == pytest.approx(
        drawn.mask.sum(), rel=1e-3
    )


def test_quantities_by_band_of_width_and_a_bar_in_a_spall_counts_once(draw_crack, measure):
    narrow, wide = draw_crack([[(20, 50), (320, 50)]], 4), draw_crack([[(20, 120), (220, 120)]], 12)
    mask = narrow.mask | wide.mask
    mask[200:300, 100:200], mask[240:250, 100:200], mask[350:360, :20] = 2, 3, 4
    found = measure(np.minimum(narrow.photo, wide.photo), mask, ["crack", "spall", "rebar", "rust"], mm_per_px=0.2)
    expected = {
        "crack length, 0.3 to 1.27 mm wide (mm)": 60,
        "crack length, over 1.27 mm wide (mm)": 40,
        "crack area (mm²)": (mask == 1).sum() * 0.04,
        "spall area (mm²)": 9000 * 0.04,
        "rebar area (mm²)": 1000 * 0.04,
        "corrosion area (mm²)": 200 * 0.04,
    }
    assert found.quantities == pytest.approx(expected, rel=0.02)
    assert [one.condition_state for one in found.defects if one.kind == "corrosion"] == ["fair"]


def test_the_rank_follows_the_width_and_not_the_area(draw_crack, measure):
    widths_and_lengths = {1: (0.5, 360), 2: (4, 300), 3: (9, 200), 4: (16, 90)}
    cracks = [
        draw_crack([[(20, 80 * row), (20 + length, 80 * row)]], width, mask_width=12)
        for row, (width, length) in widths_and_lengths.items()
    ]
    photo, mask = np.min([one.photo for one in cracks], 0), np.max([one.mask for one in cracks], 0)
    found = measure(photo, mask, mm_per_px=0.2).defects
    assert [round(one.region.box[1] / 80) for one in found] == [4, 3, 2, 1]


def test_a_hairline_between_two_rows_of_pixels_is_not_two_pixels_wide(draw_crack, measure):
    drawn = draw_crack([[(20, 200.5), (380, 200.5)]], 1, mask_width=4, blur=0.1)
    (crack,) = measure(drawn.photo, drawn.mask, mm_per_px=0.2).defects
    assert crack.rated_from_mm <= 0.2 <= crack.rated_to_mm


def test_a_long_spall_does_not_swallow_its_crack(draw_crack, measure):
    drawn = draw_crack([[(200, 70), (230, 380)]], 5)
    drawn.photo[20:70, 20:380], drawn.mask[20:70, 20:380] = 110, 1
    found = {defect.kind: defect for defect in measure(drawn.photo, drawn.mask, ["concrete_damage"]).defects}
    assert found.keys() == {"crack", "spall"}
    assert found["crack"].width_px.value == pytest.approx(5, rel=0.1)
