"""Reads the photo's brightness across a line."""

from typing import NamedTuple

import cv2
import numpy as np

SAMPLES, FLANK = 41, 7
ACROSS = np.linspace(-1, 1, SAMPLES, dtype=np.float32)
AT_ONCE = 8192  # Profiles. OpenCV takes under 32,767 rows, and fewer stay in the cache.


class Cuts(NamedTuple):
    """Where to read: ``reach`` pixels to each side of ``points``, for a floor within ``slack`` of them."""

    points: np.ndarray
    tangents: np.ndarray
    reach: np.ndarray
    slack: np.ndarray
    is_bright: np.ndarray  # Filled with lime, or marked in chalk.


class Profiles(NamedTuple):
    """The valley in each profile. Distances are in pixels along the normal, and brightness is in grey levels."""

    centre: np.ndarray
    span: np.ndarray  # At half its depth.
    slope: np.ndarray  # How much wider it is at a quarter of its depth than at three quarters.
    depth: np.ndarray  # Below the darker side. 0 if the profile does not rise to a surface on both sides.
    contrast: np.ndarray  # The share of the light that its floor lacks.
    noise: np.ndarray  # Of the surface.
    surface: np.ndarray


def brightness_at(grey: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For (rows, columns) coordinates."""
    x, y = (one.astype(np.float32, copy=False) for one in (x, y))
    rows = [slice(start, start + AT_ONCE) for start in range(0, len(x), AT_ONCE)]
    parts = [cv2.remap(grey, x[some], y[some], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for some in rows]
    return np.concatenate(parts, dtype=np.float32)


def read_profiles(grey: np.ndarray, cuts: Cuts) -> Profiles:
    starts = range(0, len(cuts.points), AT_ONCE)
    parts = [_read(grey, Cuts(*(one[start : start + AT_ONCE] for one in cuts))) for start in starts]
    return Profiles(*(np.concatenate(part, dtype=np.float32) for part in zip(*parts, strict=True)))


def _read(grey: np.ndarray, cuts: Cuts) -> Profiles:
    reach = cuts.reach.astype(np.float32)
    offsets = reach[:, None] * ACROSS
    (x, y), (right, down) = cuts.points.T[..., None], cuts.tangents.T[..., None]
    x, y, apart = x + offsets * down, y - offsets * right, np.maximum(1, reach / 10)[:, None]
    levels = np.mean([brightness_at(grey, x + along * right, y + along * down) for along in (-apart, 0, apart)], 0)
    levels[cuts.is_bright] = 255 - levels[cuts.is_bright]

    # A shadow's edge may lie on the crack, so each side has its own surface.
    flanks = np.stack([levels[:, :FLANK], levels[:, -FLANK:]])
    sides = np.maximum(np.sort(flanks, axis=2)[..., FLANK // 2], 1)
    noise = 1.25 * np.abs(flanks - sides[..., None]).mean(2).min(0)
    middle = np.where(np.abs(offsets) <= cuts.slack[:, None], levels, np.inf).argmin(1)
    floor = levels[np.arange(len(levels)), middle]
    # In a wide valley the darkest sample is an accident, so its floor is the mean of its middle.
    (left, right), places = _crossings(levels, sides, floor, middle, 0.5), np.arange(SAMPLES)
    centre, span = (left + right) / 2, right - left
    in_middle = np.abs(places - centre[:, None]) <= np.maximum(0.5, span / 5 - 0.5 * (SAMPLES // 2) / reach)[:, None]
    floor = (levels * in_middle).sum(1) / np.maximum(in_middle.sum(1), 1)
    middle = np.where(in_middle, levels, np.inf).argmin(1)
    foot, (left, right), crest = (_crossings(levels, sides, floor, middle, share) for share in (0.25, 0.5, 0.75))
    centre, span = (left + right) / 2, right - left

    is_closed = (left > FLANK - 1) & (right < SAMPLES - FLANK)
    depth, pixel = np.maximum(sides.min(0) - floor, 0) * is_closed, reach / (SAMPLES // 2)
    slope = (foot[1] - foot[0]) - (crest[1] - crest[0])
    return Profiles(
        (centre - SAMPLES // 2) * pixel,
        span * pixel,
        slope * pixel,
        depth,
        depth / sides.min(0),
        noise,
        sides.min(0),
    )


def _crossings(
    levels: np.ndarray, sides: np.ndarray, floor: np.ndarray, start: np.ndarray, share: float
) -> list[np.ndarray]:
    """To the left and right of ``start``, the place at which each profile has first risen to ``share`` of its depth."""
    rows, found = np.arange(len(levels)), []
    for side, outwards, begin in ((sides[0], levels[:, ::-1], SAMPLES - 1 - start), (sides[1], levels, start)):
        level = side + share * (floor - side)
        has_risen = (outwards > level[:, None]) & (np.arange(SAMPLES) > begin[:, None])
        has_risen[:, -1] = True
        after = has_risen.argmax(1)
        low, high = outwards[rows, after - 1], outwards[rows, after]
        found.append(after - 1 + ((level - low) / np.maximum(high - low, 1e-6)).clip(0, 1))
    return [SAMPLES - 1 - found[0], found[1]]
