"""A region's sizes on a surface, each with its uncertainty."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import pdist

from mmseg_shm.inspection.findings import Figure
from mmseg_shm.inspection.measure.lines import Lines
from mmseg_shm.inspection.measure.regions import Region
from mmseg_shm.inspection.measure.scale import Surface
from mmseg_shm.inspection.measure.width import Widths

SAMPLED_PIXELS = 500
EDGE_ERROR = 0.5  # Pixels by which a mask's edge may be off.
LENGTH_ERROR = 0.03
WIDTH_ERROR, WIDTH_ERROR_PX = 0.05, 0.15
LEAST_SEEN_SHARE = 0.25
NARROWEST_RESOLVED = 2.0  # Pixels.
WIDEST_RESOLVED_RANGE = 2.5  # The upper bound over the lower one.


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


class Course(NamedTuple):
    """One region's part of the centre lines."""

    lines: Lines
    widths: Widths


class Stretches(NamedTuple):
    """A course on a surface: each point's share of the length, and the width and its bounds there."""

    points: np.ndarray
    lengths: np.ndarray
    values: np.ndarray
    least: np.ndarray
    most: np.ndarray


def stretches_on(surface: Surface, course: Course) -> Stretches:
    """The bounds allow for the error of reading an edge, and not yet for that of the scale."""
    points, (values, least, most, _) = course.lines.points, course.widths
    # A strip's area over its length is its width, however the surface shears it.
    across = surface.pixel_areas(points) / np.maximum(surface.lengths(points, course.lines.tangents), 1e-9)
    least = np.maximum(least * (1 - WIDTH_ERROR) - WIDTH_ERROR_PX, 0.7 * least)
    most = most * (1 + WIDTH_ERROR) + WIDTH_ERROR_PX
    return Stretches(
        points, surface.lengths(points, course.lines.steps), values * across, least * across, most * across
    )


def line_sizes(course: Course, surface: Surface, unit: str) -> tuple[dict[str, Any], tuple[float, float]]:
    """``Defect``'s fields in ``unit``, and the least and the most that the greatest width may be."""
    lines, (_, lengths, values, least, most) = course.lines, stretches_on(surface, course)
    pixel = math.sqrt(surface.pixel_areas(lines.points).mean())
    length, tip = float(lengths.sum()), 2 * float(np.median(lines.radii)) * pixel
    sizes: dict[str, Any] = {f"length_{unit}": _figure(length, math.hypot(tip, LENGTH_ERROR * length), surface.error)}
    is_seen = ~np.isnan(values)
    if is_seen.mean() < LEAST_SEEN_SHARE:
        below = float(course.widths.unseen_below.max()) * pixel * (1 + surface.error)
        return sizes | {f"width_below_{unit}": below if below < math.inf else None}, (0.0, below)

    mean = _Width(*(float(np.mean(one[is_seen])) for one in (values, least, most)))
    held = [_held(lines, one, course.widths.values) for one in (values, least, most)]
    place = int(held[0].argmax())
    widest = max(_Width(*(float(one[place]) for one in held)), mean)
    lowest = max(float(held[1].max()), mean.least) * max(0, 1 - surface.error)
    highest = max(float(held[2].max()), mean.most) * (1 + surface.error + WIDTH_ERROR)
    if is_resolved := mean.is_resolved(pixel) and is_seen.mean() >= 0.5:
        # What could not be read may be narrower or wider than the rest.
        doubt = math.hypot(mean.error, (1 - is_seen.mean()) * mean.value / 2)
        sizes[f"width_{unit}"] = _figure(mean.value, doubt, surface.error)
    else:
        sizes[f"width_above_{unit}"] = mean.least * float(is_seen.mean()) * max(0, 1 - surface.error)
        sizes[f"width_below_{unit}"] = highest
    if is_resolved or widest.is_resolved(pixel):
        sizes[f"max_width_{unit}"] = _figure(widest.value, widest.error + WIDTH_ERROR * widest.value, surface.error)
        x, y = lines.points[place if widest is not mean else len(lines) // 2].round().astype(int).tolist()
        sizes.update(max_width_x=x, max_width_y=y)
    return sizes, (lowest, highest)


class _Width(NamedTuple):
    value: float
    least: float
    most: float

    @property
    def error(self) -> float:
        return max(self.value - self.least, self.most - self.value)

    def is_resolved(self, pixel: float) -> bool:
        return self.value >= NARROWEST_RESOLVED * pixel and self.most < WIDEST_RESOLVED_RANGE * self.least


def _held(lines: Lines, widths: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The width that holds around each point for three widths of the way, which that of a pore or junction does not."""
    widths = np.nan_to_num(widths)
    lower_quartile = lines.window(widths, np.maximum(8, 2 * np.nan_to_num(pixels)), beyond=0)[:, 2]
    return np.minimum(widths, lower_quartile)


def direction(steps: np.ndarray) -> float:
    """Degrees anticlockwise from the horizontal. Doubling the angles lets opposite steps agree."""
    turned = steps @ (1, -1j)
    return float(np.angle((turned**2 / np.maximum(np.abs(turned), 1e-9)).sum(), deg=True).round(1) / 2 % 180)


def _figure(value: float, own_error: float, scale_error: float) -> Figure:
    return Figure(float(value), math.hypot(own_error, scale_error * value))
