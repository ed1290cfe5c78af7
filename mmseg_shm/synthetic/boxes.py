"""Axis-aligned boxes, their faces, and where rays meet them."""

from dataclasses import dataclass

import numpy as np

from mmseg_shm.synthetic.camera import Point
from mmseg_shm.synthetic.materials import Material

Span = tuple[float, float]

X, Y, Z = range(3)
SIDES = (-1, 1)
# The world axes that serve as (u, v) on a face normal to x, y or z. On an upright face, v is the height.
FACE_AXES = ((Y, Z), (X, Z), (X, Y))


@dataclass(frozen=True)
class Face:
    """One side of a box: a rectangle from ``low`` to ``high`` in (u, v), at ``offset`` along ``axis``."""

    label: int
    axis: int
    outward: int  # +1 or -1 along the axis
    offset: float
    low: tuple[float, float]
    high: tuple[float, float]

    @property
    def size(self) -> tuple[float, float]:
        return self.high[0] - self.low[0], self.high[1] - self.low[1]

    def point(self, u: float, v: float, clearance: float = 0.0) -> Point:
        """The world point ``clearance`` metres in front of (u, v)."""
        point = [u, v]
        point.insert(self.axis, self.offset + self.outward * clearance)
        return point[X], point[Y], point[Z]

    def is_turned_to(self, point: Point) -> bool:
        return (point[self.axis] - self.offset) * self.outward > 0


@dataclass(frozen=True)
class Box:
    """A box, or a row of ``count`` copies ``pitch`` apart along x, which is as quick to cast as one."""

    low: Point
    high: Point
    material: Material
    label: int
    count: int = 1
    pitch: float = 0.0
    casts_shadow: bool = False

    @property
    def bounds(self) -> tuple[Point, Point]:
        """The low and high corner of the whole row."""
        return self.low, (self.high[X] + (self.count - 1) * self.pitch, self.high[Y], self.high[Z])

    def face(self, axis: int, outward: int) -> Face:
        """A side of the first copy."""
        u, v = FACE_AXES[axis]
        offset = (self.high if outward > 0 else self.low)[axis]
        return Face(self.label, axis, outward, offset, (self.low[u], self.low[v]), (self.high[u], self.high[v]))

    def intersect(self, origin: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Meet the rays ``origin + t * direction`` by the slab method.

        Args:
            origin: (3, ...), or (3,) if the rays share it.
            direction: likewise, with no component exactly zero.

        Returns:
            Whether each ray hits, its t on entry, and the axis normal to the face that it enters (uint8).
        """
        enter_y, leave_y = _crossing(self.low[Y], self.high[Y], origin[Y], direction[Y])
        enter_z, leave_z = _crossing(self.low[Z], self.high[Z], origin[Z], direction[Z])
        enter_yz = np.maximum(enter_y, enter_z)
        start_x = origin[X]
        if self.count > 1:
            reached_x = start_x + np.maximum(enter_yz, 0) * direction[X]
            start_x = start_x - self._next_copy(reached_x, direction[X] > 0) * self.pitch
        enter_x, leave_x = _crossing(self.low[X], self.high[X], start_x, direction[X])

        enter = np.maximum(enter_x, enter_yz)
        hit = (enter > 0) & (enter <= np.minimum(np.minimum(leave_x, leave_y), leave_z))
        axis = (enter_yz > enter_x) * (np.uint8(Y) + (enter_z > enter_y))
        return hit, enter, axis

    def _next_copy(self, x: np.ndarray, ascending: np.ndarray) -> np.ndarray:
        """The first copy that a ray at ``x`` has not yet left behind: the only one it can hit first."""
        gap = np.float32(self.pitch - (self.high[X] - self.low[X]))
        return np.floor((x - self.low[X] + ascending * gap) / self.pitch).clip(0, self.count - 1)


def around(middle: float, width: float) -> Span:
    return middle - width / 2, middle + width / 2


def _crossing(low: float, high: float, origin: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The t at which rays enter and leave the space between two parallel planes."""
    at_low, at_high = (low - origin) / direction, (high - origin) / direction
    return np.minimum(at_low, at_high), np.maximum(at_low, at_high)
