"""A region's sizes on a surface, each with its uncertainty."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from scipy.spatial.distance import pdist

from mmseg_shm.inspection.findings import Figure
from mmseg_shm.inspection.measure.centre_line import Branch
from mmseg_shm.inspection.measure.regions import Region
from mmseg_shm.inspection.measure.scale import Surface
from mmseg_shm.inspection.measure.width import MEDIAN_OF, Widths

SAMPLED_PIXELS = 500
EDGE_ERROR = 0.5  # Pixels by which a mask's edge may be off.
LENGTH_ERROR = 0.03


def area_sizes(region: Region, surface: Surface, unit: str) -> dict[str, Any]:
    """``Defect``'s fields in ``unit``, "px" or "mm"."""
    pixel_area = float(surface.pixel_areas(region.some_pixels(SAMPLED_PIXELS)).mean())
    area, pixel = len(region.pixels) * pixel_area, math.sqrt(pixel_area)
    perimeter = sum(cv2.arcLength(ring, closed=True) + 4 for ring in region.rings)
    hull = cv2.convexHull(region.rings[0])[:, 0]
    diameter = float(pdist(surface.positions(hull)).max(initial=0)) + pixel
    return {
        "area_mm2" if unit == "mm" else "area_px": _figure(
            area, EDGE_ERROR * perimeter * pixel_area, 2 * surface.error
        ),
        f"diameter_{unit}": _figure(diameter, 2 * EDGE_ERROR * pixel, surface.error),
        **({"mm_per_px": pixel} if unit == "mm" else {}),
    }


def line_sizes(branches: Sequence[Branch], widths: Widths, surface: Surface, unit: str) -> dict[str, Any]:
    length = float(surface.lengths(*_segments(branches)).sum())
    along = surface.lengths(widths.points, widths.tangents)
    # A strip's area over its length is its width, however the surface shears it.
    across = surface.pixel_areas(widths.points) / np.maximum(along, 1e-9)
    tip = float(np.median(np.concatenate([branch.radii for branch in branches])) * 2 * along.mean())
    sizes: dict[str, Any] = {f"length_{unit}": _figure(length, math.hypot(tip, LENGTH_ERROR * length), surface.error)}

    values, errors, resolved = widths.values * across, widths.errors * across, widths.resolved
    if mostly_resolved := resolved.mean() >= 0.5:
        sizes[f"width_{unit}"] = _figure(np.average(values, weights=along), errors.mean(), surface.error)
    else:
        sizes[f"width_below_{unit}"] = float(np.percentile(widths.bounds * across, 90)) * (1 + surface.error)
    if mostly_resolved or resolved.sum() >= 2 * MEDIAN_OF:
        widest = np.where(resolved, values, 0).argmax()
        sizes[f"max_width_{unit}"] = _figure(values[widest], errors[widest], surface.error)
    return sizes


def direction(branches: Sequence[Branch]) -> float:
    """Degrees anticlockwise from the horizontal. Doubling the angles lets opposite steps agree."""
    steps = _segments(branches)[1] @ (1, -1j)
    return float(np.angle((steps**2 / np.maximum(np.abs(steps), 1e-9)).sum(), deg=True).round(1) / 2 % 180)


def _segments(branches: Sequence[Branch]) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each step of a centre line, and the step."""
    middles = [(points[1:] + points[:-1]) / 2 for points, _ in branches]
    return np.vstack(middles), np.vstack([np.diff(points, axis=0) for points, _ in branches])


def _figure(value: float, own_error: float, scale_error: float) -> Figure:
    return Figure(float(value), math.hypot(own_error, scale_error * value))
