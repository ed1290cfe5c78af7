"""Close-ups of damaged concrete with nothing else in the picture."""

from dataclasses import replace

import numpy as np

from mmseg_shm.synthetic.boxes import Box, Y
from mmseg_shm.synthetic.camera import Camera
from mmseg_shm.synthetic.daylight import Daylight
from mmseg_shm.synthetic.defects import Crack, Spall
from mmseg_shm.synthetic.materials import Concrete
from mmseg_shm.synthetic.render import Frame, Scene, render

WALL_SIZE = 20.0
LABEL = 1


def render_concrete_wall(rng: np.random.Generator, width: int, height: int) -> Frame:
    """One to three cracks and, more often than not, a spall, from two to three metres."""
    middle = WALL_SIZE / 2
    wall = Box((0, 0, 0), (WALL_SIZE, 1, WALL_SIZE), Concrete.random(rng), LABEL)
    # Defects follow their host's longer side, so a patch that is either wide or tall varies their course.
    half_u, half_v = (1.0 if rng.random() < 0.5 else 0.6), 0.65
    patch = replace(wall.face(Y, -1), low=(middle - half_u, middle - half_v), high=(middle + half_u, middle + half_v))
    cracks = [Crack.random(rng, patch) for _ in range(rng.integers(1, 4))]
    spalls = [Spall.random(rng, patch, exposes_rebar=rng.random() < 0.6)] if rng.random() < 0.6 else []
    scene = Scene((wall,), (*cracks, *spalls), Daylight.random(rng), sky_label=LABEL)

    position = patch.point(middle + rng.uniform(-0.8, 0.8), middle + rng.uniform(-0.5, 0.5), rng.uniform(2.0, 3.0))
    camera = Camera(position, patch.point(middle, middle), rng.uniform(30, 40), width, height)
    return render(scene, camera, exposure=rng.uniform(0.6, 1.2))
