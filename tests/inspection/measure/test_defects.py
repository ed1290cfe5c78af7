"""Shapes of known size."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage import morphology

from mmseg_shm.errors import InputError
from mmseg_shm.synthetic.camera import Camera
from mmseg_shm.synthetic.defects import Crack, Mark, Spall
from mmseg_shm.synthetic.render import Scene, render
from mmseg_shm.synthetic.tokaido import viaduct_scene
from mmseg_shm.synthetic.viaduct import Component

GREY = np.full((400, 400, 3), 150, np.uint8)
CENTRE = np.array([200.3, 199.6])


def arm(degrees, length=170):
    return CENTRE + length * np.array([math.cos(math.radians(degrees)), -math.sin(math.radians(degrees))])


def straight(degrees):
    return [[arm(degrees), arm(degrees + 180)]]


CURVES = {
    "arc": [[arm(degrees, 150) for degrees in range(10, 280, 3)]],
    "wave": [[(x, 200 + 40 * math.sin(x / 25)) for x in range(20, 380, 2)]],
    "ring": [[arm(degrees, 120) for degrees in range(0, 364, 3)]],
    "zigzag": [[(20 + 45 * step, 150 + 50 * (step % 2)) for step in range(9)]],
    "fork": [[CENTRE, arm(degrees)] for degrees in (15, 75, 215)],
    "cross": [*straight(20), *straight(97)],
}


@pytest.mark.parametrize("width", [3, 4, 7, 16])
@pytest.mark.parametrize("degrees", [0, 7, 22.5, 45, 64, 90, 133])
def test_a_straight_crack_at_any_angle(draw_crack, measure, degrees, width):
    drawn = draw_crack(straight(degrees), width)
    (crack,) = measure(drawn.photo, drawn.mask, mm_per_px=0.5).defects
    assert crack.length_mm.value == pytest.approx(340 / 2, rel=0.03)
    assert crack.area_mm2.value == pytest.approx(drawn.mask.sum() / 4)
    assert crack.width_mm.value == pytest.approx(width / 2, rel=0.1)
    assert abs(crack.max_width_mm.value - width / 2) <= crack.max_width_mm.error
    assert abs((crack.direction_deg - degrees + 90) % 180 - 90) < 1


@pytest.mark.parametrize("width", [3, 9])
@pytest.mark.parametrize("shape", CURVES)
def test_curved_and_branching_cracks(draw_crack, measure, shape, width):
    drawn = draw_crack(CURVES[shape], width)
    (crack,) = measure(drawn.photo, drawn.mask).defects
    assert crack.length_px.value == pytest.approx(drawn.length, rel=0.03)
    assert crack.area_px.value == pytest.approx(drawn.length * width, rel=0.03)
    assert crack.width_px.value == pytest.approx(width, rel=0.1)


@pytest.mark.parametrize("blur", [0.3, 1.0])
@pytest.mark.parametrize("width", [3, 5, 10])
@pytest.mark.parametrize("lines", [straight(0), straight(31), CURVES["arc"], CURVES["fork"]])
def test_width_comes_from_the_photo_under_a_mask_five_times_too_wide(draw_crack, measure, lines, width, blur):
    drawn = draw_crack(lines, width, mask_width=5 * width, blur=blur)
    (crack,) = measure(drawn.photo, drawn.mask).defects
    assert crack.width_px.value == pytest.approx(width, rel=0.1)


def test_width_under_a_mere_line_and_of_a_bright_crack(draw_crack, measure):
    wide, line = draw_crack(straight(31), 20), draw_crack(straight(31), 1.5)
    assert measure(wide.photo, line.mask).defects[0].width_px.value == pytest.approx(20, rel=0.1)
    assert measure(255 - wide.photo, wide.mask).defects[0].width_px.value == pytest.approx(20, rel=0.1)


def test_the_widest_stretch_decides_the_state(draw_crack, measure):
    narrow, wide = draw_crack([[(20, 200), (380, 200)]], 4), draw_crack([[(300, 200), (380, 200)]], 12)
    (crack,) = measure(np.minimum(narrow.photo, wide.photo), narrow.mask | wide.mask, mm_per_px=0.2).defects
    assert crack.width_px.value == pytest.approx((280 * 4 + 80 * 12) / 360, rel=0.1)
    assert (crack.max_width_mm.value, crack.condition_state) == (pytest.approx(2.4, rel=0.1), "poor")


@pytest.mark.parametrize(("width", "blur"), [(0.3, 0.6), (1, 0.6), (1, 1.2), (1, 3), (0, 1)])
def test_a_hairline_is_unresolved_with_a_true_bound(draw_crack, measure, width, blur):
    drawn = draw_crack(straight(31), width, mask_width=7, blur=blur, noise=1)
    (crack,) = measure(drawn.photo, drawn.mask, mm_per_px=1.4).defects
    assert crack.width_mm is crack.max_width_mm is None
    assert 1.4 * width < crack.width_below_mm < 1.4 * 9
    assert width / 3 * 1.4 <= (crack.width_above_mm or 0) <= 1.4 * width
    assert crack.record()["width_status"] == "unresolved"
    assert crack.condition_state == ("fair to poor" if width == 1 else "good to poor")


@pytest.mark.parametrize(
    ("material", "mm_per_px", "state"),
    [
        ("reinforced", 0.02, "good"),
        ("reinforced", 0.03, "good to fair"),
        ("reinforced", 0.1, "fair"),
        ("reinforced", 0.127, "fair to poor"),
        ("reinforced", 5, "poor"),
        ("prestressed", 0.005, "good"),
        ("prestressed", 0.016, "fair"),
        ("prestressed", 0.03, "poor"),
        ("reinforced", None, None),
    ],
)
def test_the_state_of_a_crack_ten_pixels_wide(draw_crack, measure, material, mm_per_px, state):
    drawn = draw_crack(straight(10), 10)
    (crack,) = measure(drawn.photo, drawn.mask, mm_per_px=mm_per_px, material=material).defects
    assert crack.condition_state == state
    assert (crack.length_mm is None, crack.scale_source == "none") == (mm_per_px is None,) * 2


@pytest.mark.parametrize(
    ("mm_per_px", "state"), [(1, "fair"), (1.27, "fair to poor"), (2, "poor"), (None, "fair to poor")]
)
def test_a_spall_includes_the_bar_that_it_bares(measure, mm_per_px, state):
    mask = cv2.ellipse(np.zeros((400, 400), np.uint8), ((200, 200), (120, 80), 30), 1, -1)
    mask[197:203][mask[197:203] > 0] = 2
    found = measure(GREY, mask, ("concrete_damage", "exposed_rebar"), mm_per_px=mm_per_px)
    spall, bar = found.defects
    assert (spall.kind, spall.condition_state, spall.length_px) == ("spall", state, None)
    assert spall.area_px.value == pytest.approx(math.pi * 60 * 40, rel=0.03)
    assert spall.diameter_px.value == pytest.approx(120, rel=0.03)
    assert (bar.kind, bar.condition_state) == ("rebar", "fair")


def test_hosts_and_damaged_shares_by_hand(measure):
    components, mask = np.zeros((2, 400, 400), np.uint8)
    components[:, :100], components[:50, 100:] = 1, 2
    mask[100:140, 70:110] = mask[300:310, 300:310] = mask[200:203, 10:13] = 1
    found = measure(GREY, mask, ("spall",), components)
    assert [(one.component, one.component_share) for one in found.defects] == [("column", 1200 / 40_000), (None, None)]
    assert found.components == [("column", 40_000, 0.03, 1, "fair to poor", {}), ("beam", 15_000, 0, 0, None, {})]


def test_distance_and_lens_give_the_scale(measure):
    mask = np.zeros((400, 400), np.uint8)
    mask[:100, :100] = 1
    (spall,) = measure(GREY, mask, ("spall",), distance_m=5, focal_mm=50, sensor_mm=20).defects
    assert (spall.scale_source, spall.mm_per_px, spall.area_mm2.value) == ("distance", 5, 500**2)


@pytest.mark.parametrize(("sideways", "upwards"), [(0, 0), (25, 0), (45, 0), (0, 45), (33, 33)])
def test_rendered_defects_on_a_tilted_column_with_true_depth(measure, sideways, upwards):
    whole = viaduct_scene(0, 0)[1]
    face = next(one.host for one in whole.defects if one.host.label == Component.COLUMN)
    middle = np.mean([face.low, face.high], axis=0)
    crack = Crack(face, middle + np.array([[-0.2, 0.05], [0.0, 0.15], [0.2, 0.3]]), 0, 0.008)
    angles = np.linspace(-np.pi, np.pi, 48, endpoint=False)
    spall = Spall(face, tuple(middle - (0, 0.2)), 0.15 * np.column_stack([np.cos(angles), np.sin(angles)]), None)
    aside = 1.6 * np.tan(np.radians([sideways, -upwards]))
    camera = Camera(face.point(*(middle + aside), 1.6), face.point(*middle), 60, 960, 720)
    spot = np.array(face.point(*middle, -0.01))
    column = tuple(box for box in whole.boxes if (box.bounds[0] <= spot).all() and (spot <= box.bounds[1]).all())
    frame = render(Scene(column, (crack, spall), whole.daylight, whole.sky_label), camera)
    mask = np.select([frame.marks == Mark.CRACK, frame.marks == Mark.SPALL], [1, 2]).astype(np.uint8)
    depth = np.nan_to_num(frame.depth, posinf=0)[1::3, 1::3].round(3)

    found = measure(frame.photo, mask, ("crack", "spall"), depth=depth, focal_mm=60, sensor_mm=36).defects
    found_spall, found_crack = sorted(found, key=lambda defect: defect.kind, reverse=True)
    assert found_crack.length_mm.value == pytest.approx(1000 * crack.length, rel=0.1)
    assert found_crack.width_mm.value == pytest.approx(8, rel=0.1)
    assert found_spall.area_mm2.value == pytest.approx(math.pi * 150**2, rel=0.1)
    assert found_spall.diameter_mm.value == pytest.approx(300, rel=0.1)
    assert found_spall.tilt_deg == pytest.approx(
        math.degrees(math.atan(np.hypot(aside[0], aside[1] + 0.2) / 1.6)), abs=3
    )


def test_a_defect_with_no_depth_stays_in_pixels(measure):
    mask, depth = np.zeros((400, 400), np.uint8), np.zeros((40, 40), np.float32)
    mask[:50, :50], depth[20:] = 1, 3
    assert measure(GREY, mask, depth=depth, focal_mm=50, sensor_mm=20).defects[0].scale_source == "none"


def blobs(seed, smoothness):
    return (gaussian_filter(np.random.default_rng(seed).normal(size=(60, 70)), smoothness) > 0).view(np.uint8)


@given(st.integers(0, 10**6), st.floats(0, 4), st.integers(1, 20))
def test_any_mask_gives_finite_figures_for_each_of_its_regions(measure, seed, smoothness, min_area):
    mask, photo = blobs(seed, smoothness), np.dstack([200 * blobs(seed + 1, 1)] * 3)
    depth = 5 * blobs(seed + 2, 2) * np.random.default_rng(seed).random((60, 70), np.float32)
    settings = dict(min_area=min_area, depth=depth, focal_mm=30, sensor_mm=36)
    rust, cracks = (measure(photo, mask, [name], **settings).defects for name in ("rust", "crack"))
    pieces = morphology.label(mask)
    areas = np.bincount(pieces.ravel())
    assert sorted(len(defect.region.pixels) for defect in rust) == sorted(areas[1:][areas[1:] >= min_area])
    left_over = (areas[pieces] >= min_area) & (mask > 0)
    for crack in cracks:  # Its pieces may have been joined.
        left_over[tuple(crack.region.pixels.T[::-1])] = False
    assert not left_over.any()
    figures = [value for one in rust + cracks for value in one.record().values() if isinstance(value, float)]
    assert all(0 <= value < math.inf for value in figures)


def test_noise_is_refused_quickly(measure):
    mask = np.zeros((400, 400), np.uint8)
    mask[::2, ::2] = 1
    with pytest.raises(InputError, match="40000 pieces of 'crack'"):
        measure(GREY, mask, min_area=1)
