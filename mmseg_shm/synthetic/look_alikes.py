"""Marks that are no cracks, for drawing onto photos. Each gives a map by which the photo is multiplied."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from mmseg_shm.synthetic.strokes import (
    Stroke,
    cover_of,
    log_uniform,
    mottle,
    path,
    path_through,
    shifted,
    softened,
    wobble,
)

Size = Sequence[int]


def joints(rng: Generator, size: Size) -> np.ndarray:
    """Straight, perhaps with worn edges: joints between slabs, and the marks of formwork boards."""
    count, width = int(2.2 * max(size)), log_uniform(rng, 0.6, 12)
    course, wear = _often_upright(rng), rng.uniform(0, 0.4) * (rng.random() < 0.7)
    strokes = []
    for _ in range(rng.integers(1, 7 if width < 4 else 3)):
        heading = course + np.pi / 2 * (rng.random() < 0.15) + rng.normal(0, 0.01)
        length = count if rng.random() < 0.75 else int(rng.integers(30, count // 2))
        points = path_through(rng, size, np.full(length, heading))
        points += wear * min(2, 0.5 + width / 3) * np.column_stack([wobble(rng, length, 2, 16) for _ in "xy"])
        strokes.append(Stroke(points, width * rng.uniform(0.6, 1.2) * np.exp(wear * wobble(rng, length, 3, 60))))
    depth = log_uniform(rng, 0.08, 0.95) * np.exp(wear * mottle(rng, size, log_uniform(rng, 3, 40)))
    return _groove(rng, cover_of(size, strokes), np.minimum(depth, 0.96), width)


def bond(rng: Generator, size: Size) -> np.ndarray:
    """Courses of bricks, stones or pavers, each of its own shade, with light or dark mortar."""
    high = log_uniform(rng, 14, 110)
    long, angle, wear = high * rng.uniform(1, 3.5), _often_upright(rng), high * rng.uniform(0, 0.03)
    y, x = np.indices(size, np.float32)
    x, y = (
        x * np.float32(np.cos(angle)) + y * np.float32(np.sin(angle)),
        y * np.float32(np.cos(angle)) - x * np.float32(np.sin(angle)),
    )
    down = (y + wear * mottle(rng, size, high / 3)) / high + 100
    row = down.astype(np.int32)
    across = (x + wear * mottle(rng, size, high / 3)) / long + 100 + rng.random(256, np.float32)[row]
    column = across.astype(np.int32)
    to_edge = np.minimum((0.5 - np.abs(down - row - 0.5)) * high, (0.5 - np.abs(across - column - 0.5)) * long)
    width = max(1.0, high * rng.uniform(0.02, 0.16))
    mortar = (width / 2 + 0.5 - to_edge).clip(0, 1).astype(np.float32)
    shades = np.exp(rng.uniform(0.02, 0.18) * rng.standard_normal(251, np.float32))[(row * 37 + column * 11) % 251]
    return (shades + (1 - shades) * mortar) * _groove(rng, mortar, rng.uniform(-0.5, 0.85), width)


def smooth_lines(rng: Generator, size: Size) -> np.ndarray:
    """Wires, scratches, pencil marks and graffiti."""
    width, is_scrawl = log_uniform(rng, 0.6, 14), rng.random() < 0.4
    strokes = []
    for _ in range(rng.integers(1, 5)):
        count = int(max(size) * rng.uniform(0.1, 2))
        bending = rng.uniform(0.01, 0.08) / max(1, width / 4) if is_scrawl else rng.uniform(0, 0.004)
        headings = rng.uniform(0, 2 * np.pi) + np.cumsum(bending * wobble(rng, count, 40, 160))
        strokes.append(Stroke(path_through(rng, size, headings), np.full(count, width)))
    cover = cover_of(size, strokes)
    if is_scrawl and width > 3:
        cover = softened(cover, width / 3)
    return 1 - cover * rng.uniform(-0.5, 0.95)


def twigs(rng: Generator, size: Size) -> np.ndarray:
    """They fork at sharp angles, taper evenly, and bend only at their buds."""

    def headings(count: int, course: float) -> np.ndarray:
        return course + np.cumsum(rng.normal(0, 0.15, count) * (rng.random(count) < 0.04) + rng.normal(0, 0.003))

    count, width = int(max(size) * rng.uniform(0.6, 1.5)), log_uniform(rng, 1.5, 9)
    strokes = [Stroke(path_through(rng, size, headings(count, rng.uniform(0, 7))), np.linspace(width, 1, count))]
    for _ in range(rng.integers(5, 25)):
        points, widths = strokes[rng.integers(min(4, len(strokes)))]
        place, count = rng.integers(1, len(points)), int(rng.integers(20, 150))
        along = points[place] - points[place - 1]
        course = np.arctan2(along[1], along[0]) + rng.choice([-1, 1]) * rng.uniform(0.3, 0.9)
        strokes.append(
            Stroke(path(points[place], headings(count, course)), np.linspace(0.7 * widths[place], 0.7, count))
        )
    return 1 - softened(cover_of(size, strokes), rng.uniform(0, 3)) * rng.uniform(0.3, 0.9)


def run_off(rng: Generator, size: Size) -> np.ndarray:
    """Streaks of dirt and lime, all in one direction."""
    side = (int(1.42 * max(size)) + 2,) * 2
    streaks = mottle(rng, side, log_uniform(rng, 2, 7), log_uniform(rng, 40, 400)) + mottle(rng, side, 20, 300)
    turn = cv2.getRotationMatrix2D((side[0] / 2, side[0] / 2), np.degrees(_often_upright(rng)), 1)
    turn[:, 2] -= np.subtract(side, size[::-1]) / 2
    streaks = cv2.warpAffine(streaks, turn, (size[1], size[0]))
    if rng.random() < 0.5:
        streaks = -2 * (streaks + mottle(rng, size, 100) - 1).clip(0, 1)
    return np.exp(log_uniform(rng, 0.015, 0.13) * streaks)


def patches(rng: Generator, size: Size) -> np.ndarray:
    """Shadows, stains, repairs and flaked paint: ragged edges, which some drying rim or lip may follow."""
    scale, ragged = log_uniform(rng, 30, 300), rng.uniform(0, 0.5)
    across = scale / rng.uniform(1, 5) if rng.random() < 0.3 else scale
    level = mottle(rng, size, across, scale) - rng.uniform(0, 1.2)
    level += ragged * (mottle(rng, size, scale / 4) + mottle(rng, size, max(2, scale / 14)) / 3)
    inside = softened((level > 0).astype(np.float32), log_uniform(rng, 1, 7))
    step = rng.choice([-1, -1, 0.6]) * log_uniform(rng, 0.06, 0.65)
    light = 1 + step * inside
    if step < 0 and rng.random() < 0.4:
        light *= 1 + step * inside * (1 - softened(inside, rng.uniform(3, 8)))
    return light


def pores(rng: Generator, size: Size) -> np.ndarray:
    """Bug holes and specks, round or oblong."""
    scale = log_uniform(rng, 2.5, 14)
    level = mottle(rng, size, scale, scale * rng.uniform(0.6, 1.6)) + 0.4 * mottle(rng, size, max(2, scale / 2.5))
    return _groove(rng, (4 * (level - rng.uniform(1.9, 3.2))).clip(0, 1), rng.uniform(0.15, 0.9), 3)


def aggregate(rng: Generator, size: Size) -> np.ndarray:
    """Light stones in a dark binder, as in asphalt and in washed concrete."""
    scale = log_uniform(rng, 2.5, 12)
    stones = np.tanh(2 * mottle(rng, size, scale) + mottle(rng, size, scale / 2) - rng.uniform(-0.5, 1.5))
    return np.exp(log_uniform(rng, 0.03, 0.3) * stones)


def grain(rng: Generator, size: Size) -> np.ndarray:
    total = np.sum([rng.random() * mottle(rng, size, scale) for scale in (1.3, 3, 8, 25, 90)], axis=0)
    return np.exp(log_uniform(rng, 0.008, 0.06) * total)


# Each with the share of photos that get it.
LOOK_ALIKES: dict[Callable[[Generator, Size], np.ndarray], float] = {
    grain: 0.6,
    aggregate: 0.12,
    pores: 0.4,
    patches: 0.35,
    run_off: 0.35,
    joints: 0.55,
    bond: 0.07,
    smooth_lines: 0.15,
    twigs: 0.07,
}


def _often_upright(rng: Generator) -> float:
    return rng.uniform(0, np.pi) if rng.random() < 0.5 else np.pi / 2 * rng.integers(2) + rng.normal(0, 0.03)


def _groove(rng: Generator, cover: np.ndarray, depth: np.ndarray | float, width: float) -> np.ndarray:
    darkness = cover * depth
    if rng.random() < 0.5:
        return 1 - darkness
    return 1 - darkness + shifted(darkness, rng, 1 + width / 2) * (1 - cover) * rng.uniform(0.1, 0.7)
