"""From pixels to millimetres on the surface that a defect lies on. Points are (x, y) with pixel centres whole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mmseg_shm.layers import NO_DEPTH

STEEPEST_TILT = math.radians(75)  # A steeper step in depth is the edge of a member.
SLOPE_BASELINE = 0.01  # Of the photo's longer side.


class Scale(Protocol):
    @property
    def source(self) -> str: ...

    @property
    def error(self) -> float: ...

    def surface_at(self, points: np.ndarray) -> Surface | None: ...


@dataclass(frozen=True, kw_only=True)
class Surface:
    """``error`` is the relative error of a length on it."""

    source: str
    error: float
    tilt_deg: float | None = None

    def positions(self, points: np.ndarray) -> np.ndarray:
        """(count, 3) millimetres."""
        raise NotImplementedError

    def lengths(self, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Of short ``steps`` in the photo, each centred on a point."""
        return np.linalg.norm(self._spans(points, steps), axis=1)

    def pixel_areas(self, points: np.ndarray) -> np.ndarray:
        across, down = (self._spans(points, step) for step in np.eye(2))
        return np.linalg.norm(np.cross(across, down), axis=1)

    def _spans(self, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self.positions(points + steps / 2) - self.positions(points - steps / 2)


@dataclass(frozen=True, kw_only=True)
class Uniform(Surface):
    """A surface that faces the camera. It is the same for every defect, so it is a ``Scale`` too."""

    mm_per_px: float

    def positions(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([points * self.mm_per_px, np.zeros(len(points))])

    def pixel_areas(self, points: np.ndarray) -> np.ndarray:
        return np.full(len(points), self.mm_per_px**2)

    def lengths(self, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return np.hypot(*steps.T) * self.mm_per_px

    def surface_at(self, points: np.ndarray) -> Surface:
        return self


PIXELS = Uniform(source="none", error=0.0, mm_per_px=1.0)


@dataclass(frozen=True, kw_only=True)
class Mapped(Surface):
    """A plane with a known ``homography`` (3, 3) from pixels to millimetres. It is a ``Scale`` too."""

    homography: np.ndarray

    def positions(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([mapped(self.homography, points), np.zeros(len(points))])

    def surface_at(self, points: np.ndarray) -> Surface | None:
        """None beyond the plane's horizon."""
        return self if (points @ self.homography[2, :2] + self.homography[2, 2] > 0).all() else None


def mapped(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[:, :2] / moved[:, 2:]


@dataclass(frozen=True, kw_only=True)
class Plane(Surface):
    """On a plane, 1 / depth is linear in a pixel's ray: ``ray @ normal``."""

    normal: np.ndarray
    scale: DepthScale
    farthest: float

    def positions(self, points: np.ndarray) -> np.ndarray:
        rays = self.scale.rays(points)
        return 1000 * rays / np.maximum(rays @ self.normal, 1 / self.farthest)[:, None]


@dataclass(frozen=True)
class DepthScale:
    """``metres`` is depth along the optical axis, at any resolution, for a photo of ``size`` (height, width)."""

    metres: np.ndarray
    size: Sequence[int]
    focal_px: float
    source: str
    error: float
    tilt_error_deg: float

    def rays(self, points: np.ndarray) -> np.ndarray:
        centre = (np.array(self.size[::-1]) - 1) / 2
        return np.column_stack([(points - centre) / self.focal_px, np.ones(len(points))])

    def surface_at(self, points: np.ndarray) -> Plane | None:
        """The plane through a defect's pixels. Medians keep a neighbouring member or a hole from bending it."""
        per_cell = np.array(self.size[::-1]) / self.metres.shape[::-1]
        cells = ((points + 0.5) / per_cell).astype(int)
        cells = cells[np.isfinite(self._nearness(cells))]
        if not len(cells):
            return None
        nearness, rays = self._nearness(cells), self.rays((cells + 0.5) * per_cell - 0.5)
        reach = max(2, round(SLOPE_BASELINE * max(self.metres.shape)))
        slopes = []
        for axis, step in enumerate(reach * np.eye(2, dtype=int)):
            changes = np.concatenate([self._nearness(cells + step) - nearness, nearness - self._nearness(cells - step)])
            changes *= self.focal_px / (reach * per_cell[axis])
            on_surface = changes[np.abs(changes) < np.tile(nearness, 2) * math.tan(STEEPEST_TILT)]
            slopes.append(np.median(on_surface) if len(on_surface) else 0.0)
        normal = np.array([*slopes, np.median(nearness - rays[:, :2] @ slopes)])

        sight = rays.mean(0)
        tilt = math.acos(min(1.0, abs(sight @ normal) / np.linalg.norm(sight) / np.linalg.norm(normal)))
        unflat = np.percentile(np.abs(rays @ normal / nearness - 1), 75)
        error = math.hypot(self.error, math.tan(tilt) * math.radians(self.tilt_error_deg), unflat)
        return Plane(
            source=self.source,
            error=error,
            tilt_deg=math.degrees(tilt),
            normal=normal,
            scale=self,
            farthest=2 / nearness.min(),
        )

    def _nearness(self, cells: np.ndarray) -> np.ndarray:
        """1 / depth; NaN outside the map, and where nothing was measured."""
        inside = cells.clip(0, np.array(self.metres.shape[::-1]) - 1)
        metres = self.metres[inside[:, 1], inside[:, 0]].astype(float)
        return 1 / np.where((inside == cells).all(1) & (metres > NO_DEPTH), metres, np.nan)
