"""A thin defect's width, from the photo's brightness across its centre line. Masks are often drawn far wider."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates, median_filter
from scipy.special import ndtr

from mmseg_shm.inspection.measure.centre_line import Branch

MOST_STATIONS, SAMPLES, MEDIAN_OF = 1000, 97, 7
LEAST_VISIBLE_SHARE, LEAST_GREY_STEP = 0.3, 5.0
NARROWEST_RESOLVED = 2.0  # Pixels.
MOST_BLUR = 1.5  # Pixels of standard deviation. A wider slope is the crack's own.
# A blurred hairline and a crack with sloping sides both give a bell, but only the latter is this dark.
DARK = 0.4
BELL_BELOW = 3.0  # Widths, in standard deviations of the blur.
LEVELS = np.array([0.25, 0.5, 0.75])


def _blurred_slots() -> tuple[np.ndarray, np.ndarray]:
    """Slots of many widths under a Gaussian blur of 1, and how wide each then is at the LEVELS of its peak."""
    slots = np.geomspace(0.05, 400, 300)
    offsets = slots[:, None] / 2 + np.linspace(4, -4, 801)
    offsets = offsets.clip(min=0)
    darkness = ndtr(slots[:, None] / 2 - offsets) - ndtr(-slots[:, None] / 2 - offsets)
    rows = zip(darkness / darkness[:, -1:], offsets, strict=True)
    return slots, np.array([2 * np.interp(LEVELS, dark, offset) for dark, offset in rows])


SLOTS, SLOT_SPANS = _blurred_slots()


class Widths(NamedTuple):
    """In pixels, at stations along a centre line: ``points`` with their unit ``tangents``.

    ``bounds`` are never less than the true width. ``values`` and ``errors`` hold where ``resolved`` does.
    """

    points: np.ndarray
    tangents: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    bounds: np.ndarray
    resolved: np.ndarray


class _Profiles(NamedTuple):
    spans: np.ndarray  # (stations, LEVELS)
    contrast: np.ndarray  # From 0 to 1, for black.
    visible: np.ndarray


def measure_widths(grey: np.ndarray, branches: Sequence[Branch]) -> Widths:
    points, tangents, radii = _stations(branches)
    reach = 3 * np.maximum(radii, np.median(radii)) + 6
    profiles = _read_profiles(grey, points, tangents, radii, reach)
    if np.median(profiles.contrast) < DARK:  # The mask may be a line within a far wider crack.
        wider = _read_profiles(grey, points, tangents, radii, 4 * reach)
        profiles = wider if np.median(wider.contrast) > max(DARK, 2 * np.median(profiles.contrast)) else profiles
    if profiles.visible.mean() < LEAST_VISIBLE_SHARE:
        nothing = np.zeros(len(points))
        return Widths(points, tangents, nothing, nothing, np.maximum(2 * radii + 1, NARROWEST_RESOLVED), nothing > 0)

    foot, half, crest = profiles.spans[profiles.visible].T
    # How far the sides slope tells the blur, which widens a narrow crack at half its depth.
    slopes = (SLOT_SPANS[:, 0] - SLOT_SPANS[:, 2]) / SLOT_SPANS[:, 1]
    slot = np.interp(np.median((foot - crest) / half), slopes[::-1], SLOTS[::-1])
    blur = min(MOST_BLUR, np.median(half) / np.interp(slot, SLOTS, SLOT_SPANS[:, 1]))
    half, contrast = (
        median_filter(one, MEDIAN_OF, mode="mirror") for one in (half, profiles.contrast[profiles.visible])
    )
    values = blur * np.interp(half / blur, SLOT_SPANS[:, 1], SLOTS)
    values = np.where(half / blur > SLOTS[-1], half, values)
    errors = np.hypot(0.25, np.hypot(0.05 * values, half - values))
    if slot < BELL_BELOW:  # No crack is darker than black, so it is at least this wide.
        errors = np.maximum(errors, values - half * contrast)
    # Where a faint line broadens, it may just cross a stain.
    errors = np.where(contrast < DARK, np.maximum(errors, values - np.median(values)), errors)
    resolved = (values >= NARROWEST_RESOLVED) & ((slot >= BELL_BELOW) | (contrast >= DARK))
    return Widths(points[profiles.visible], tangents[profiles.visible], values, errors, half, resolved)


def _stations(branches: Sequence[Branch]) -> list[np.ndarray]:
    """Points, tangents and the mask's half-widths, clear of tips and junctions if the branches allow."""
    clear, everywhere = [], []
    for points, radii in branches:
        steps = np.gradient(points, axis=0)
        table = np.column_stack([points, steps / np.maximum(np.linalg.norm(steps, axis=1), 1e-9)[:, None], radii])
        margin = round(2 * float(np.median(radii))) + 2
        everywhere.append(table)
        clear.append(table[margin:-margin])
    table = np.vstack(clear) if sum(map(len, clear)) >= MEDIAN_OF else np.vstack(everywhere)
    table = table[:: max(2, len(table) // MOST_STATIONS)]
    return [table[:, :2], table[:, 2:4], table[:, 4]]


def _read_profiles(
    grey: np.ndarray, points: np.ndarray, tangents: np.ndarray, radii: np.ndarray, reach: np.ndarray
) -> _Profiles:
    # Samples crowd towards the middle, where a fine crack under a wide mask needs them.
    offsets = reach[:, None] * np.sinh(np.linspace(-2, 2, SAMPLES)) / np.sinh(2)
    across = points[:, None] + offsets[..., None] * (tangents[:, None, ::-1] * (1, -1))
    places = across + np.array([-1, 0, 1])[:, None, None, None] * tangents[:, None]
    levels = map_coordinates(grey, [places[..., 1], places[..., 0]], np.float32, order=1, mode="nearest").mean(0)

    flanks = np.stack([levels[:, : SAMPLES // 8], levels[:, -(SAMPLES // 8) :]])
    sides = np.median(flanks, axis=2)
    noise = 1.5 * np.median(np.abs(flanks - sides[..., None]))
    within = np.abs(offsets) <= radii[:, None] + 1
    darker = sides.min(0) - np.where(within, levels, np.inf).min(1)
    brighter = np.where(within, levels, -np.inf).max(1) - sides.max(0)
    if np.median(brighter) > 2 * max(np.median(darker), noise):  # Filled with lime, or marked in chalk.
        levels, sides = 255 - levels, 255 - sides
    middle = np.where(within, levels, np.inf).argmin(1)[:, None]
    floor = np.take_along_axis(levels, middle, 1)
    depth = sides.min(0) - floor[:, 0]

    spans = np.zeros((len(points), len(LEVELS)))
    for side, order in zip(sides, (slice(None, None, -1), slice(None)), strict=True):
        darkness = (side[:, None] - levels) / np.maximum(side[:, None] - floor, 1e-6)
        start = middle if order.step is None else SAMPLES - 1 - middle
        spans += _outward_crossings(darkness[:, order], offsets, start)
    visible = (depth > max(LEAST_GREY_STEP, 3 * noise)) & (spans[:, 1] > 0)
    return _Profiles(spans, (depth / np.maximum(sides.min(0), 1)).clip(0, 1), visible)


def _outward_crossings(darkness: np.ndarray, offsets: np.ndarray, start: np.ndarray) -> np.ndarray:
    """(stations, LEVELS): the offset at which each profile first falls below each level, after its ``start``."""
    below = (darkness[:, None] < LEVELS[:, None]) & (np.arange(SAMPLES) > start)[:, None]
    after = np.where(below.any(2), below.argmax(2), SAMPLES - 1)
    (high, low), (near, far) = (
        [np.take_along_axis(one, at, 1) for at in (after - 1, after)] for one in (darkness, offsets)
    )
    return near + (far - near) * ((high - LEVELS) / np.maximum(high - low, 1e-6)).clip(0, 1)
