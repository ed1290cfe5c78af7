import numpy as np
import pytest

from mmseg_shm.synthetic.boxes import Face, Y
from mmseg_shm.synthetic.defects import Crack, Rebar, Spall
from mmseg_shm.synthetic.quake_damage import damage_state
from mmseg_shm.synthetic.quakecity import survey
from mmseg_shm.synthetic.render import Scene, render

WALL = Face(label=0, axis=Y, outward=-1, offset=0.0, low=(0.0, 0.0), high=(4.0, 3.0))
CRACK = Crack(WALL, np.array([(0.0, 0.0), (1.0, 1.0)]), course=0, width=0.02)


def spall(length, rebar=None):
    diamond = np.array([(0, -0.2), (length / 2, 0), (0, 0.2), (-length / 2, 0)])
    return Spall(WALL, (2.0, 1.5), diamond, rebar)


@pytest.mark.parametrize(
    ("defects", "state"),
    [
        ([], 0),
        ([CRACK, CRACK], 1),
        ([CRACK, spall(1.4)], 2),
        ([spall(1.6)], 3),
        ([spall(0.5), spall(0.5, Rebar(diameter=0.03, spacing=0.1, course=0))], 3),
    ],
)
def test_the_worst_defect_decides_the_damage_state(defects, state):
    assert damage_state(defects) == state


@pytest.mark.parametrize("ends", [[(0, 0), (4, 3)], [(1, 3), (2, 0)], [(4, 0), (0, 0)]])
def test_a_crack_joins_its_ends_and_stays_on_its_host(ends):
    path = Crack.between(np.random.default_rng(0), WALL, np.array(ends, float), width=0.02).path
    assert sorted(path[[0, -1]].round(9).tolist()) == sorted(map(list, ends))
    assert ((path >= (0, 0)) & (path <= (4, 3))).all()


def test_leaving_out_the_far_sides_changes_no_pixel():
    site, flight = survey(0, 0)
    boxes = [box for member, _ in site.members for box in (member.box, *member.window)]
    defects = [defect for _, its_defects in site.members for defect in its_defects]
    whole = Scene((*site.backdrop, *boxes), tuple(defects), site.daylight, sky_label=7)
    for frame in range(0, 12, 2):
        camera = flight.camera(frame, 96)
        culled = site.seen_from(camera.position)
        assert len(culled.boxes) < len(whole.boxes)
        np.testing.assert_array_equal(render(culled, camera).photo, render(whole, camera).photo)


def test_a_flight_circles_its_building_from_near_and_far_without_touching_it():
    site, flight = survey(0, 0)
    cameras = [flight.camera(frame, 16) for frame in range(300)]
    positions = np.array([camera.position for camera in cameras])
    distances = np.linalg.norm(positions - [camera.target for camera in cameras], axis=1)
    assert (distances.min(), distances.max()) == pytest.approx((4, 30), rel=0.05)

    half_size = np.multiply(site.building.bays, site.building.bay) / 2
    assert (np.abs(positions[:, :2]) - half_size).max(axis=1).min() > 2.5
    assert (positions[:, :2].min(axis=0) < -half_size).all()
    assert (positions[:, :2].max(axis=0) > half_size).all()
    assert positions[:, 2].min() >= 1.5
