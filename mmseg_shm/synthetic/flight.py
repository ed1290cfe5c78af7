"""A drone's path around a building: it circles, while it closes in, backs off, climbs, sinks and turns."""

from dataclasses import dataclass

import numpy as np

from mmseg_shm.synthetic.boxes import X, Y
from mmseg_shm.synthetic.building import Building
from mmseg_shm.synthetic.camera import Camera
from mmseg_shm.synthetic.output import photo_height

FOCAL_MM = 28.0  # the same in every frame, or the size of things would not tell their depth
DISTANCES = (4.0, 30.0)  # to the point of the facade in the middle of the picture
MAX_YAW, MAX_PITCH = np.radians(40), np.radians(14)
LOWEST_FLIGHT = 1.5
# One lap, anticlockwise from the front, as the axis and direction that each facade faces.
LAP = ((Y, -1), (X, 1), (Y, 1), (X, -1))
# Frames to one cycle. No two share a rhythm, so that even a long flight never repeats a view.
LAP_FRAMES = 11.371
SWING_FRAMES = np.array([5.347, 7.713, 4.127, 9.239])  # distance, height, yaw, pitch


@dataclass(frozen=True)
class Flight:
    building: Building
    start: float  # in laps from the front's left corner
    phases: tuple[float, ...]  # of the four swings, in cycles

    @classmethod
    def random(cls, rng: np.random.Generator, building: Building) -> Flight:
        return cls(building, rng.uniform(0.02, 0.12), tuple(rng.random(len(SWING_FRAMES))))

    def camera(self, frame: int, width: int) -> Camera:
        # Triangle waves from -1 to 1, which spend as long at every value.
        away, up, yaw, pitch = (4 * np.abs((frame / SWING_FRAMES + self.phases) % 1 - 0.5) - 1).tolist()
        distance = float(np.exp(np.interp(away, (-1, 1), np.log(DISTANCES))))

        axis, outward, along = self._abreast((self.start + frame / LAP_FRAMES) % 1)
        facade = self.building.facade(axis, outward)
        # The farther away, the nearer the aim to the facade's middle, which keeps the building in view.
        half_length, half_height = facade.size[0] / 2, facade.size[1] / 2
        u = along * max(half_length - 0.35 * distance, 0.2 * half_length)
        v = half_height + up * max(half_height - 0.3 * distance, 0.1 * half_height)

        height = max(v + distance * np.sin(pitch * MAX_PITCH), LOWEST_FLIGHT)
        level = np.sqrt(distance**2 - (height - v) ** 2)
        position = facade.point(u + level * np.sin(yaw * MAX_YAW), height, level * np.cos(yaw * MAX_YAW))
        return Camera(position, facade.point(u, v), FOCAL_MM, width, photo_height(width))

    def _abreast(self, laps: float) -> tuple[int, int, float]:
        """The facade reached after a part of a lap, and where along its u, from -1 to 1."""
        corners = np.cumsum([0, *(self.building.facade(*side).size[0] for side in LAP)])
        passed, fraction = divmod(float(np.interp(laps * corners[-1], corners, range(len(corners)))), 1)
        axis, outward = LAP[int(passed) % len(LAP)]
        heading = outward if axis == X else -outward
        return axis, outward, heading * (2 * fraction - 1)
