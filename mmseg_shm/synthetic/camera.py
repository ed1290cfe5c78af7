"""A pinhole camera: pixels to rays, and points to pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

Point = tuple[float, float, float]

SENSOR_WIDTH_MM = 36.0
NEAR_PLANE = 0.05
# Corner i of a box takes the high end of an axis where that bit of i is set; an edge flips one bit.
CORNER_IS_HIGH = np.array([[corner & bit for bit in (1, 2, 4)] for corner in range(8)], dtype=bool)
EDGES = np.array([(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit])


@dataclass(frozen=True)
class Camera:
    """An upright camera with square pixels. Pixel (row, column) has its centre at (row + 0.5, column + 0.5).

    ``target`` is seen at the centre of the picture, and must not lie straight above or below ``position``.
    """

    position: Point
    target: Point
    focal_mm: float
    width: int
    height: int

    @property
    def focal_pixels(self) -> float:
        return self.focal_mm / SENSOR_WIDTH_MM * self.width

    @cached_property
    def axes(self) -> np.ndarray:
        """(3, 3): the rows are the unit vectors right, down and forward."""
        forward = np.subtract(self.target, self.position)
        right = np.cross(forward, (0.0, 0.0, 1.0))
        axes = np.stack([right, np.cross(forward, right), forward])
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)

    def rays(self, rows: range) -> np.ndarray:
        """(3, rows, width) directions, scaled so that a ray's parameter is the z-depth."""
        x = (np.arange(self.width, dtype=np.float32) + (1 - self.width) / 2) / self.focal_pixels
        y = (np.array(rows, dtype=np.float32) + (1 - self.height) / 2) / self.focal_pixels
        right, down, forward = self.axes.astype(np.float32)[:, :, None, None]
        return right * x + (down * y[:, None] + forward)

    def windows(self, bounds: np.ndarray) -> np.ndarray:
        """The pixel rectangles that enclose boxes, so that the rest of the picture need not be searched.

        Args:
            bounds: (N, 2, 3), each box's low and high corner.

        Returns:
            (N, 4) integers left, top, right, bottom, the last two exclusive. Empty for a box out of sight.
        """
        corners = (np.where(CORNER_IS_HIGH, bounds[:, 1:], bounds[:, :1]) - self.position) @ self.axes.T
        # A corner behind the camera has no picture: its edges are cut at the near plane instead.
        start, end = corners[:, EDGES[:, 0]], corners[:, EDGES[:, 1]]
        crosses = (start[..., 2] > NEAR_PLANE) != (end[..., 2] > NEAR_PLANE)
        fraction = (NEAR_PLANE - start[..., 2]) / np.where(crosses, end[..., 2] - start[..., 2], 1.0)
        points = np.concatenate([corners, start + fraction[..., None] * (end - start)], axis=1)
        in_front = np.concatenate([corners[..., 2] > NEAR_PLANE, crosses], axis=1)[..., None]

        size = np.array([self.width, self.height])
        pixels = points[..., :2] / np.maximum(points[..., 2:], NEAR_PLANE) * self.focal_pixels + size / 2
        first = np.floor(np.where(in_front, pixels, np.inf).min(axis=1)).clip(0, size)
        last = np.ceil(np.where(in_front, pixels, -np.inf).max(axis=1)).clip(0, size)
        return np.concatenate([first, last], axis=1).astype(int)
