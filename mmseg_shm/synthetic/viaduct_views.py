"""Where an inspector or a drone photographs a viaduct from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmseg_shm.synthetic.boxes import SIDES, X, Y, Z
from mmseg_shm.synthetic.camera import Point
from mmseg_shm.synthetic.defects import Spall
from mmseg_shm.synthetic.render import Scene
from mmseg_shm.synthetic.viaduct import Component, Viaduct

Pose = tuple[Point, Point]  # the camera's position and its target

EYE_HEIGHT = 1.5
COLUMN_PREFERENCE = 5.0  # a beam fills a close-up, so fewer are taken of beams


@dataclass(frozen=True)
class View:
    """A kind of picture, and the tasks that it suits."""

    pose: Callable[[np.random.Generator, Viaduct, Scene], Pose]
    focal_mm: tuple[float, float]
    exposure: float  # as a camera's meter would set it: the shade under the deck needs more
    shows_components: bool
    shows_damage: bool


def _side(rng: np.random.Generator) -> int:
    return SIDES[rng.integers(2)]


def _over_the_tracks(rng: np.random.Generator, viaduct: Viaduct, scene: Scene) -> Pose:
    side, heading = _side(rng), _side(rng)
    x = heading * rng.uniform(1, 6)  # just past a pole, which would otherwise fill the picture
    position = (x, side * rng.uniform(3.0, 8.0), viaduct.deck + rng.uniform(4.0, 5.5))
    target = (x + heading * rng.uniform(10, 18), side * rng.uniform(2.5, 6.0), viaduct.deck)
    return position, target


def _from_afar(rng: np.random.Generator, viaduct: Viaduct, scene: Scene) -> Pose:
    distance = rng.uniform(18, 34)
    position = (distance * rng.uniform(-1.2, 1.2), _side(rng) * distance, rng.uniform(EYE_HEIGHT, viaduct.soffit))
    return position, (rng.uniform(-5, 5), 0.0, viaduct.soffit * rng.uniform(0.6, 1.0))


def _alongside(rng: np.random.Generator, viaduct: Viaduct, scene: Scene) -> Pose:
    side, heading = _side(rng), _side(rng)
    x = -heading * rng.uniform(0.3, 1.6) * viaduct.bay
    position = (x, side * rng.uniform(8.0, 12.0), rng.uniform(EYE_HEIGHT, viaduct.soffit - 1.5))
    return position, (x + heading * rng.uniform(2, 8), side * viaduct.row_offset, viaduct.soffit * 0.65)


def _beneath(rng: np.random.Generator, viaduct: Viaduct, scene: Scene) -> Pose:
    heading = _side(rng)
    x = -heading * rng.uniform(0.5, 1.8) * viaduct.bay
    position = (x, rng.uniform(-1.6, 1.6), rng.uniform(EYE_HEIGHT, viaduct.soffit - 2.5))
    return position, (x + heading * 6, rng.uniform(-5, 5), position[Z] + rng.uniform(0.0, 2.0))


def _at_a_spall(rng: np.random.Generator, viaduct: Viaduct, scene: Scene, clearance: float) -> Pose:
    """Face exposed rebar on a column or beam from ``clearance`` metres, a little askew."""
    spalls = [d for d in scene.defects if isinstance(d, Spall) and d.rebar and d.host.axis != Z]
    odds = np.array([COLUMN_PREFERENCE if spall.host.label == Component.COLUMN else 1.0 for spall in spalls])
    spall = spalls[rng.choice(len(spalls), p=odds / odds.sum())]
    u, v = spall.centre
    # Below the beams, and nearer than the next column, the camera cannot be inside a member.
    height = np.clip(v + clearance * rng.uniform(-0.4, 0.2), 0.6, viaduct.soffit - viaduct.beam_depth - 0.2)
    position = spall.host.point(u + clearance * rng.uniform(-0.7, 0.7), float(height), clearance)
    aim = np.array(spall.host.point(u, v)) + clearance * rng.uniform(-0.12, 0.12, size=3)
    return position, (aim[X], aim[Y], aim[Z])


def _near_a_spall(rng: np.random.Generator, viaduct: Viaduct, scene: Scene) -> Pose:
    return _at_a_spall(rng, viaduct, scene, clearance=rng.uniform(2.4, 3.9))


def _close_to_a_spall(rng: np.random.Generator, viaduct: Viaduct, scene: Scene) -> Pose:
    return _at_a_spall(rng, viaduct, scene, clearance=rng.uniform(1.6, 2.2))


TRACKS = View(_over_the_tracks, (22, 30), exposure=1.0, shows_components=True, shows_damage=False)
FAR = View(_from_afar, (24, 40), exposure=1.1, shows_components=True, shows_damage=False)
ALONGSIDE = View(_alongside, (20, 32), exposure=1.3, shows_components=True, shows_damage=True)
BENEATH = View(_beneath, (20, 32), exposure=1.5, shows_components=True, shows_damage=True)
NEAR = View(_near_a_spall, (24, 36), exposure=1.4, shows_components=True, shows_damage=True)
CLOSE = View(_close_to_a_spall, (28, 40), exposure=1.4, shows_components=False, shows_damage=True)

# The real set's mix: one frame in six shows the tracks, and seven in twelve are near enough for damage.
CYCLE = (TRACKS, NEAR, FAR, BENEATH, ALONGSIDE, NEAR, TRACKS, FAR, NEAR, ALONGSIDE, FAR, CLOSE)
CYCLE_STEP_PER_SCENE = 4


def view_of(scene: int, frame: int) -> View:
    """Views take turns, and scenes start at different turns, so that a tiny set still shows every class."""
    return CYCLE[(CYCLE_STEP_PER_SCENE * scene + frame) % len(CYCLE)]
