"""Cracks for drawing onto photos, from hairlines that fade in and out to gaping ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mmseg_shm.synthetic.strokes import (
    Stroke,
    cover_of,
    hairline_cover,
    log_uniform,
    mottle,
    path,
    path_through,
    shifted,
    softened,
    wobble,
)


class DrawnCrack(NamedTuple):
    """``light`` multiplies the photo. ``darkness`` is the share of the light that the crack itself takes."""

    light: np.ndarray
    darkness: np.ndarray
    mask: np.ndarray


def random_crack(rng: Generator, size: Sequence[int]) -> DrawnCrack:
    is_hairline = rng.random() < 0.55
    width = log_uniform(rng, 0.5, 1.6) if is_hairline else log_uniform(rng, 1.5, 8 if rng.random() < 0.75 else 30)
    strokes = _network(rng, size, width)
    cover = cover_of(size, strokes)
    points = np.concatenate([stroke.points for stroke in strokes])
    mask = (cover > 0.5) | (hairline_cover(size, points, np.ones(len(points))) > 0.2)

    depth = log_uniform(rng, 0.1, 0.8) if is_hairline else rng.uniform(0.25, 0.95)
    unevenness = rng.uniform(0.1, 0.7) if is_hairline else rng.uniform(0.05, 0.35)
    dust = np.exp(unevenness * (mottle(rng, size, log_uniform(rng, 2, 8)) + mottle(rng, size, 30)) / 1.4)
    darkness = cover * np.minimum(depth * dust, 0.96)
    light = 1 - darkness
    if rng.random() < 0.3:  # Damp, dirt or lime along it.
        halo = softened(mask.astype(np.float32), width + log_uniform(rng, 2, 14))
        light *= 1 + halo / max(halo.max(), 1e-6) * rng.uniform(-0.25, 0.12) * np.minimum(dust, 2)
    if rng.random() < 0.35:  # A chipped edge catches the light.
        light *= 1 + shifted(darkness, rng, 1 + width / 3) * (1 - cover) * rng.uniform(0.1, 0.6)
    return DrawnCrack(light, darkness, mask)


def _network(rng: Generator, size: Sequence[int], width: float) -> list[Stroke]:
    roughness, grain = rng.uniform(0.2, 0.65), max(1.5, width * rng.uniform(0.5, 2)) * log_uniform(rng, 1, 3)

    def headings(length: float, course: float) -> np.ndarray:
        count = int(length)
        return course + roughness * wobble(rng, count, grain, 12 * grain) + 0.2 * wobble(rng, count, 120, 120)

    def widths(count: int, typical: float) -> np.ndarray:
        varied = typical * np.exp(rng.uniform(0.15, 0.45) * wobble(rng, count, max(2, typical), 80))
        return varied * np.minimum(1, 0.3 + np.arange(count)[::-1] / rng.uniform(10, 100))

    longest = max(size)
    length = longest * (rng.uniform(0.25, 1) if rng.random() < 0.3 else rng.uniform(1, 2.5))
    points = path_through(rng, size, headings(length, rng.uniform(0, 2 * np.pi)))
    strokes = [Stroke(points, widths(len(points), width))]
    is_map_cracking = rng.random() < 0.1
    for _ in range(rng.integers(5, 16) if is_map_cracking else rng.poisson(0.7)):
        parent = strokes[rng.integers(len(strokes))]
        place = rng.integers(5, len(parent.points))
        along = parent.points[place] - parent.points[place - 5]
        course = np.arctan2(along[1], along[0]) + rng.choice([-1, 1]) * rng.uniform(0.4, 1.8)
        points = path(parent.points[place], headings(longest * rng.uniform(0.1, 0.8), course))
        strokes.append(Stroke(points, widths(len(points), max(0.6, width * rng.uniform(0.3, 1)))))
    return strokes
