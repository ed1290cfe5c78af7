"""The surroundings of a structure at the origin: open ground, and a town in the distance."""

from collections.abc import Iterator

import numpy as np

from mmseg_shm.synthetic.boxes import SIDES, Box, around
from mmseg_shm.synthetic.materials import Terrain, Windowed

GROUND_RADIUS = 600.0
BUILDING_SETBACK = (55.0, 160.0)  # in y, beyond every camera


def landscape(rng: np.random.Generator, label: int) -> Iterator[Box]:
    """The ground, whose top is at z = 0, and the buildings on it. All of them carry ``label``."""
    radius = GROUND_RADIUS
    yield Box((-radius, -radius, -1), (radius, radius, 0), Terrain.random(rng), label)
    walls = [
        Windowed((grey * (1 + tint), grey, grey * (1 - tint)), bay=rng.uniform(2.2, 3.6))
        for grey, tint in rng.uniform((0.2, -0.1), (0.55, 0.3), size=(3, 2)).tolist()
    ]
    for index in range(rng.integers(8, 28)):
        wall = walls[index % len(walls)]
        x = around(rng.uniform(-220, 220), rng.uniform(9, 28))
        y = around(SIDES[index % 2] * rng.uniform(*BUILDING_SETBACK), rng.uniform(8, 16))
        height = wall.storey * int(rng.integers(2, 7)) + 0.6
        yield Box((x[0], y[0], 0), (x[1], y[1], height), wall, label)
