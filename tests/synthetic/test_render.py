from dataclasses import replace

import numpy as np
import pytest

from mmseg_shm.synthetic.boxes import Box, Y
from mmseg_shm.synthetic.camera import Camera
from mmseg_shm.synthetic.daylight import Daylight
from mmseg_shm.synthetic.defects import Crack, Mark, Rebar, Spall
from mmseg_shm.synthetic.materials import Speckled
from mmseg_shm.synthetic.render import Scene, render

GREY = Speckled((0.4, 0.4, 0.4), contrast=0.0)
NOON = Daylight(sun=(0.0, 0.0, 1.0), cloudiness=0.0, visibility=1e6, hill_height=0.0, shift=0.0)
# It looks along +y with a focal length of 400 pixels: a metre spans 100 pixels at 4 m, and 200 at 2 m.
CAMERA = Camera(position=(0, 0, 0), target=(0, 1, 0), focal_mm=36, width=400, height=300)
WALL = Box((-9, 2, -9), (9, 3, 9), GREY, label=1)
FRONT = WALL.face(Y, -1)


def shoot(*boxes, defects=(), camera=CAMERA):
    return render(Scene(boxes, defects, NOON, sky_label=0), camera)


def enclosing(mask):
    rows, columns = np.nonzero(mask)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_a_box_lands_on_the_pixels_computed_by_hand():
    frame = shoot(Box((-0.5, 4, -0.2), (1, 5, 1), GREY, label=7))
    expected = np.zeros((300, 400), np.uint8)
    expected[50:170, 150:300] = 7
    np.testing.assert_array_equal(frame.labels, expected)
    np.testing.assert_allclose(frame.depth, np.where(expected, 4, np.inf))


def test_a_floor_that_passes_behind_the_camera_has_z_depth():
    frame = shoot(Box((-900, -900, -3), (900, 900, -2), GREY, label=1))
    below_horizon = np.arange(151, 300) + 0.5 - 150
    np.testing.assert_allclose(frame.depth[151:], np.tile(2 * 400 / below_horizon[:, None], 400), rtol=1e-5)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_box_hides_the_farther(order):
    boxes = [WALL, Box((-0.1, 1, -0.1), (0.1, 1.5, 0.1), GREY, label=2), Box((-9, -3, -9), (9, -2, 9), GREY, 3)]
    frame = shoot(*boxes[::order])
    assert enclosing(frame.labels == 2) == (160, 110, 240, 190)
    assert set(np.unique(frame.labels)) == {1, 2}


@pytest.mark.parametrize("position", [(-3, -2, 2), (12, 0.1, 0.5), (3.9, 0.2, 0.4), (4, -6, -1)])
def test_a_row_looks_like_its_copies(position):
    camera = replace(CAMERA, position=position, target=(5, 0.3, 0.5), focal_mm=20)
    row = shoot(Box((0, 0, 0), (0.4, 1, 1), GREY, label=1, count=6, pitch=1.5), camera=camera)
    copies = shoot(*(Box((1.5 * i, 0, 0), (1.5 * i + 0.4, 1, 1), GREY, 1) for i in range(6)), camera=camera)
    assert row.labels.any()
    assert np.mean(~np.isclose(row.depth, copies.depth, rtol=1e-4)) < 1e-4


def test_a_shadow_falls_straight_down_at_noon():
    floor = Box((-99, -99, -2), (99, 99, -1), GREY, label=1)
    canopy = Box((0, -99, 50), (99, 99, 51), GREY, label=2, casts_shadow=True)
    brightness = shoot(floor, canopy).photo[280].mean(axis=1)
    assert brightness[:198].min() > brightness[202:].max() + 30


@pytest.mark.parametrize(("end", "length"), [((0.0, 0.4), 0.8), ((0.6, 0.4), 1.0)])
def test_a_crack_covers_its_length_times_its_width(end, length):
    crack = Crack(FRONT, np.array([(0.0, -0.4), end]), course=1, width=0.02)
    frame = shoot(WALL, defects=(crack,))
    cracked = frame.marks == Mark.CRACK
    assert crack.length == pytest.approx(length)
    assert cracked.sum() == pytest.approx(200 * length * 4, rel=0.03)
    assert frame.photo[cracked].mean() < 0.5 * frame.photo[~cracked].mean()


def test_a_crack_finer_than_a_pixel_stays_unbroken():
    crack = Crack(FRONT, np.array([(0.0, -0.4), (0.1, 0.4)]), course=1, width=0.001)
    assert shoot(WALL, defects=(crack,)).marks[70:230].any(axis=1).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_spall_and_its_bars_have_their_stated_size(seed):
    spall = Spall.random(np.random.default_rng(seed), FRONT, exposes_rebar=False)
    spall = replace(spall, centre=(0.0, 0.0), rebar=Rebar(diameter=0.03, spacing=0.1, course=1))
    marks = shoot(WALL, defects=(spall,)).marks
    left, top, right, bottom = enclosing(marks & Mark.SPALL)
    assert (right - left, bottom - top) == pytest.approx((200 * spall.length, 200 * spall.width), abs=2)

    bars = marks & Mark.REBAR > 0
    assert (np.flatnonzero(bars[150, 190:230]) + 190).tolist() == [*range(197, 203), *range(217, 223)]
    assert (marks[bars] & Mark.SPALL).all()


def test_damage_is_hidden_by_what_stands_in_front():
    crack = Crack(FRONT, np.array([(0.0, -0.4), (0.0, 0.4)]), course=1, width=0.02)
    marks = shoot(WALL, Box((-1, 1, 0), (1, 1.5, 1), GREY, label=2), defects=(crack,)).marks
    assert enclosing(marks) == (198, 150, 202, 230)
