"""The sun, the sky with its clouds and skyline, and haze."""

from dataclasses import dataclass

import numpy as np

from mmseg_shm.synthetic.camera import Point
from mmseg_shm.synthetic.materials import blend, rgb
from mmseg_shm.synthetic.noise import noise, ramp

SUNLIGHT = (1.0, 0.93, 0.8)
SKYLIGHT = (0.95, 1.0, 1.08)
ZENITH = (0.1, 0.32, 1.05)
HORIZON = (0.95, 1.2, 1.55)
CLOUD = (2.0, 2.0, 2.1)
HILLS = (0.2, 0.31, 0.4)
WOODS = (0.075, 0.125, 0.075)
# Diffuse light on faces turned to -x, +x, -y, +y, down and up. What faces down sees only the ground.
AMBIENT = np.array([0.66, 0.74, 1.02, 0.94, 0.48, 1.05], dtype=np.float32)


@dataclass(frozen=True)
class Daylight:
    """One day's weather. Colours are (3, N) linear RGB."""

    sun: Point  # a unit vector towards it
    cloudiness: float  # 0 is clear, 1 is overcast
    visibility: float  # the distance at which haze hides half of a surface
    hill_height: float  # as a slope
    shift: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Daylight:
        azimuth, elevation = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(20, 62))
        level = np.cos(elevation)
        return cls(
            sun=(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)),
            cloudiness=rng.uniform(0, 1),
            visibility=rng.uniform(700, 2000),
            hill_height=rng.uniform(0.01, 0.07),
            shift=rng.uniform(0, 30),
        )

    def irradiance(self, facing: np.ndarray, sunlit: np.ndarray, open_sky: np.ndarray) -> np.ndarray:
        """The light on N points: ``facing`` indexes ``AMBIENT``, and the other two are shares from 0 to 1."""
        cosines = np.outer(self.sun, (-1, 1)).ravel().clip(0).astype(np.float32)
        direct = cosines[facing] * sunlit * (2.8 - 2.3 * self.cloudiness**2)
        return rgb(SUNLIGHT) * direct + rgb(SKYLIGHT) * (AMBIENT[facing] * (0.42 + 0.58 * open_sky))

    def through_haze(self, radiance: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return blend(radiance, 0.5 * rgb(HORIZON), distance / (distance + self.visibility))

    def sky(self, rays: np.ndarray) -> np.ndarray:
        """What (3, N) rays see that hit nothing."""
        x, y, z = rays
        level = np.sqrt(x * x + y * y)
        east, north, slope = x / level, y / level, np.maximum(z / level, 0)
        radiance = blend(rgb(HORIZON), rgb(ZENITH), slope / (slope + 0.16))

        # Clouds lie on a plane overhead, which crowds them towards the horizon.
        reach = 1.3 / (slope + 0.15)
        density = noise(east * reach + self.shift, north * reach) + 3 * (self.cloudiness - 0.55)
        cloud = rgb(CLOUD) * (1 - 0.55 * ramp(density, 0.8, 3.2))
        radiance = blend(radiance, cloud, ramp(density, -0.2, 1.2))

        ridge = self.hill_height * (1 + 0.4 * noise(1.5 * east + self.shift, 1.5 * north))
        radiance = blend(radiance, rgb(HILLS), ramp(slope - ridge, 0.002, 0))
        leaves = noise(70 * np.arctan2(north, east), 90 * slope)
        treetops = 0.016 + 0.007 * noise(9 * east, 9 * north + self.shift) + 0.002 * leaves
        return blend(radiance, rgb(WOODS) * (1 + 0.2 * leaves), ramp(slope - treetops, 0.002, 0))
