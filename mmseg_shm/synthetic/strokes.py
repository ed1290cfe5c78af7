"""Random lines and patches on a flat picture. Points are (x, y), and maps are (height, width) float32."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

WIDEST_HAIRLINE = 1.5  # Pixels. Wider strokes are stamped with discs.


class Stroke(NamedTuple):
    """``points`` (count, 2) lie a pixel apart, with the stroke's width at each."""

    points: np.ndarray
    widths: np.ndarray


def log_uniform(rng: Generator, least: float, most: float) -> float:
    return least * (most / least) ** rng.random()


def wobble(rng: Generator, count: int, finest: float, coarsest: float) -> np.ndarray:
    """Noise along a line, with a deviation near 1 and as much detail at each scale from ``finest`` to ``coarsest``."""
    scales = finest * 2.0 ** np.arange(max(1, int(np.log2(coarsest / finest)) + 1))
    total = np.zeros(count)
    for scale in scales:
        knots = np.cumsum(rng.uniform(0.3, 1.7, int(count / scale * 1.3) + 6)) * scale - 2 * scale
        total += np.interp(np.arange(count), knots, rng.normal(size=len(knots)))
    return total / np.sqrt(0.67 * len(scales))


def mottle(rng: Generator, size: Sequence[int], across: float, down: float | None = None) -> np.ndarray:
    """Noise with a deviation near 1, in blobs of about ``across`` by ``down`` pixels."""
    cells = (int(size[0] / (down or across)) + 2, int(size[1] / across) + 2)
    return cv2.resize(rng.standard_normal(cells, np.float32), (size[1], size[0]), interpolation=cv2.INTER_CUBIC)


def path(start: np.ndarray, headings: np.ndarray) -> np.ndarray:
    return start + np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)


def path_through(rng: Generator, size: Sequence[int], headings: np.ndarray) -> np.ndarray:
    """A path whose middle lies at a random place in the picture."""
    points = path(np.zeros(2), headings)
    return points - points[len(points) // 2] + rng.uniform(0, 1, 2) * size[::-1]


def hairline_cover(size: Sequence[int], points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Shares each point's width among the four pixels around it, so that a line of any fineness keeps its weight."""
    inside = ((points >= 0) & (points < np.array(size[::-1]) - 1)).all(1)
    points, widths = points[inside], widths[inside]
    corners = points.astype(int)
    right, below = (points - corners).T
    cover = np.zeros(size, np.float32)
    for down, vertical in ((0, 1 - below), (1, below)):
        for across, horizontal in ((0, 1 - right), (1, right)):
            shares = (widths * vertical * horizontal).astype(np.float32)
            np.add.at(cover, (corners[:, 1] + down, corners[:, 0] + across), shares)
    return cover


def cover_of(size: Sequence[int], strokes: Sequence[Stroke]) -> np.ndarray:
    """The share of each pixel that the strokes cover."""
    points, widths = (np.concatenate(part) for part in zip(*strokes, strict=True))
    cover = np.minimum(hairline_cover(size, points, np.minimum(widths, WIDEST_HAIRLINE)), 1)
    near = ((points > -widths[:, None]) & (points < np.array(size[::-1]) + widths[:, None])).all(1)
    if (wide := near & (widths > WIDEST_HAIRLINE)).any():
        doubled = np.zeros((2 * size[0], 2 * size[1]), np.uint8)
        centres, radii = np.rint(2 * points[wide] + 0.5).astype(int), np.rint(widths[wide] - 0.3).astype(int)
        for centre, radius in zip(centres.tolist(), radii.tolist(), strict=True):
            cv2.circle(doubled, centre, radius, (255,), cv2.FILLED)
        cover = np.maximum(
            cover, cv2.resize(doubled, (size[1], size[0]), interpolation=cv2.INTER_AREA) / np.float32(255)
        )
    return cover


def shifted(values: np.ndarray, rng: Generator, distance: float) -> np.ndarray:
    """Moved in a random direction, as a low sun moves a highlight off its edge."""
    angle = rng.uniform(0, 2 * np.pi)
    move = np.array([[1, 0, distance * np.cos(angle)], [0, 1, distance * np.sin(angle)]])
    return cv2.warpAffine(values, move, values.shape[::-1])


def softened(values: np.ndarray, reach: float) -> np.ndarray:
    """A quick blur over about ``reach`` pixels to each side."""
    box = (2 * round(reach / 2) + 1,) * 2
    return cv2.blur(cv2.blur(values, box), box)
