"""A thin defect's course and width, from the photo. Its mask says where it is, and never how wide."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmseg_shm.inspection.measure.blur import blur_of, is_shaken, unblurred
from mmseg_shm.inspection.measure.lines import Lines, median_by
from mmseg_shm.inspection.measure.profiles import Cuts, Profiles, read_profiles

REACHES = (6, 12, 24, 48, 96, 192, 384)  # Pixels to each side, within which the surface is looked for.
SEARCH_STEP, STEP = 6, 2  # Pixels between profiles.
LEAST_DEPTH, LEAST_DEPTH_OVER_NOISE = 3.0, 3.0
# We take it that a crack swallows at least this share of the light. That bounds a line whose width cannot be read.
LEAST_CONTRAST = 0.2
WIDEST_BLURRED_LINE = 14  # Pixels. A wider valley that is pale or soft is a stain.
PORE_OVER_CRACK = 1.45
BLUR_DOUBT = 1.15
TWO_PIXELS = 2.5  # The span of any hairline that runs between two rows of pixels, with a little blur.


class Widths(NamedTuple):
    """In pixels at each point of the lines. The true width lies from ``least`` to ``most``. NaN where none is seen."""

    values: np.ndarray
    least: np.ndarray
    most: np.ndarray
    unseen_below: np.ndarray  # A wider crack would have been seen. Infinite on too dark or rough a surface.


def trace(grey: np.ndarray, lines: Lines) -> tuple[Lines, Widths]:
    """The lines, moved onto the crack wherever the photo shows it, and its widths."""
    is_bright = _is_bright(grey, lines)
    centres, spans, is_dark = _search_outwards(grey, lines, is_bright)
    lines = _moved(lines, centres, spans)
    places = lines.one_in(STEP)
    some = lines[places]

    def read(reach: np.ndarray, slack: np.ndarray) -> tuple[Profiles, np.ndarray]:
        cuts = Cuts(lines.points[places], lines.tangents[places], reach, slack, is_bright[places])
        profiles = read_profiles(grey, cuts)
        return profiles, _is_visible(profiles, some)

    spans = spans[places]
    slack = np.maximum(spans / 3, np.minimum(some.radii, 3) + 1)
    profiles, is_visible = read(1.5 * spans + 3 + slack, slack)
    centres, seen, slopes = (
        some.median(np.where(is_visible, values, np.nan), reach)
        for values, reach in (
            (profiles.centre, np.maximum(1, spans / 4)),
            (profiles.span, np.maximum(4, spans / STEP)),
            (profiles.slope, np.maximum(4, spans / STEP)),
        )
    )
    spans = np.where(np.isnan(seen), spans, seen)
    lines = _moved(lines, lines.spread(np.nan_to_num(centres), places), lines.spread(spans, places))

    # The nearer the surface is read, the more it is like that on the crack's edge.
    profiles, is_visible = read(np.fmin(1.75 * spans, spans + 1.5 * slopes) + 4, np.maximum(spans / 4, 1.5))
    widths = _widths(profiles, is_visible, some, is_shaken(grey, lines, lines.spread(spans, places))[places])
    widths.unseen_below[is_dark[places]] = np.inf
    return lines, Widths(*(lines.spread(values, places) for values in widths))


def _moved(lines: Lines, offsets: np.ndarray, spans: np.ndarray) -> Lines:
    return replace(lines, points=lines.points + offsets[:, None] * lines.normals).smoothed(spans / 3.5)


def _noise(profiles: Profiles, lines: Lines, reach: np.ndarray | float) -> np.ndarray:
    """How much the surface varies, across the line and within ``reach`` points along it."""
    around = lines.window(profiles.surface, reach)
    return np.hypot(lines.median(profiles.noise, reach), (around[:, 6] - around[:, 2]) / 1.35)


def _is_visible(profiles: Profiles, lines: Lines) -> np.ndarray:
    """A faint valley must stand out from the surface all around, and a dark one only from that beside it."""
    around, beside = (median_by(lines.owners, noise) for noise in (_noise(profiles, lines, 8), profiles.noise))
    noise = np.where(profiles.contrast > 1.25 * LEAST_CONTRAST, 0.7 * beside, around)
    return profiles.depth > np.maximum(LEAST_DEPTH, LEAST_DEPTH_OVER_NOISE * noise)


def _is_bright(grey: np.ndarray, lines: Lines) -> np.ndarray:
    places = lines.one_in(2 * SEARCH_STEP)
    some, tangents = lines[places], lines.tangents[places]
    depths = []
    for is_bright in (False, True):
        cuts = Cuts(some.points, tangents, 3 * some.radii + 5, some.radii + 1, np.full(len(some), is_bright))
        profiles = read_profiles(grey, cuts)
        depths.append(median_by(some.owners, profiles.depth))
    clear = np.maximum(4 * LEAST_DEPTH, 2 * LEAST_DEPTH_OVER_NOISE * median_by(some.owners, profiles.noise))
    return lines.spread(depths[1] > np.maximum(3 * depths[0], clear), places) > 0.5


def _search_outwards(grey: np.ndarray, lines: Lines, is_bright: np.ndarray) -> list[np.ndarray]:
    """For each point, roughly: the crack's offset, its span, and whether its region lies in anything dark at all.

    A wider valley wins if it is far deeper.
    """
    places = lines.one_in(SEARCH_STEP)
    some, tangents = lines[places], lines.tangents[places]
    lengths = SEARCH_STEP * np.bincount(some.owners)[some.owners]
    centres, spans, depths = np.zeros(len(some)), np.full(len(some), 2.0), np.zeros(len(some))
    is_dark = np.zeros(len(some), bool)
    for reach in REACHES:
        if reach > max(REACHES[1], lengths.max()):
            break
        slack = np.minimum(some.radii + 1, reach / 3) + reach / 12
        found = read_profiles(grey, Cuts(some.points, tangents, np.full(len(some), reach), slack, is_bright[places]))
        is_dark |= median_by(some.owners, found.contrast, 0.75) > LEAST_CONTRAST
        is_slot = (found.contrast > 0.25) & ((found.slope < 0.5 * found.span) | (found.contrast > 0.5))
        is_slot &= np.abs(found.centre) < some.radii + 1 + found.span / 4
        is_line = found.span < np.where(depths > 0, 2.5 * spans, np.maximum(WIDEST_BLURRED_LINE, 2 * some.radii + 4))
        is_crack = (
            _is_visible(found, some) & (is_slot | is_line) & (found.span < np.maximum(lengths / 2, 2 * some.radii + 4))
        )
        window = max(2, reach / SEARCH_STEP)
        depth, centre, span = (
            some.median(np.where(is_crack, values, np.nan), window, 7)
            for values in (found.depth, found.centre, found.span)
        )
        # A crack keeps its width for a while. The gaps between things on a cluttered surface do not.
        others = some.window(np.where(is_crack, found.span, np.nan), window, 7)
        is_steady = (np.abs(others - span[:, None]) < 0.4 * span[:, None] + 1).sum(1) >= 4
        # A fine line that runs along a band of shadow is the crack. In a wide crack's floor, it would be far fainter.
        wins = is_steady & (depth > np.where(span > 5 * spans, 3, 1.5) * depths)
        centres, spans, depths = np.where(wins, (centre, span, depth), (centres, spans, depths))
    # Where a crack cannot be made out for a short way, it goes on as before.
    spans = np.where(depths > 0, spans, np.nan)
    spans = np.where(depths > 0, spans, np.nan_to_num(median_by(some.branches, spans), nan=2.0))
    return [lines.spread(centres, places), lines.spread(spans, places), lines.spread(is_dark, places) > 0.5]


def _widths(profiles: Profiles, is_visible: np.ndarray, lines: Lines, shaken: np.ndarray) -> Widths:
    spans = np.where(is_visible, profiles.span, np.nan)
    typical = np.nan_to_num(median_by(lines.branches, spans))
    nearest = _beside_pores(spans, typical, lines)
    reach = np.maximum(12, 1.5 * np.fmax(spans[nearest], typical)) / STEP

    def along(values: np.ndarray) -> np.ndarray:
        return lines.median(np.where(is_visible, values, np.nan)[nearest], reach, 15)

    span, slope, contrast, depth = map(along, (profiles.span, profiles.slope, profiles.contrast, profiles.depth))
    noise = median_by(lines.owners, _noise(profiles, lines, 8))
    blur_here = blur_of(np.maximum(span, 0.1), slope)
    blur, doubt = median_by(lines.owners, blur_here), BLUR_DOUBT + noise / depth
    # Blur spreads the darkness and keeps its integral. No crack is darker than black, so none is narrower than that.
    integral = contrast * span
    least = np.maximum(unblurred(span, np.maximum(blur, blur_here) * doubt), integral)
    most = np.minimum(np.maximum(unblurred(span, np.minimum(blur, blur_here) / doubt), least), span)
    is_pale = (integral < LEAST_CONTRAST * least) | ((contrast < LEAST_CONTRAST) & (slope > 0.5 * span))
    least = np.where(is_pale | (span < TWO_PIXELS) | (shaken & (span < WIDEST_BLURRED_LINE)), integral, least)
    most = np.where(is_pale, most, np.clip(integral / LEAST_CONTRAST, least, np.maximum(most, np.minimum(span, 1.5))))
    values = np.where(is_pale, np.sqrt(least * most), np.clip(unblurred(span, blur), least, most))

    faintest = np.maximum(LEAST_DEPTH, LEAST_DEPTH_OVER_NOISE * noise) / median_by(lines.owners, profiles.surface)
    return Widths(values, least, most, np.where(faintest < LEAST_CONTRAST, 2 + 20 * faintest, np.inf))


def _beside_pores(spans: np.ndarray, typical: np.ndarray, lines: Lines) -> np.ndarray:
    """Each point's own place, or for one in a pore, that of the nearest point of its branch outside it."""
    # Beside a pore, a hairline may be too faint to be seen.
    filled = np.where(np.isnan(spans), median_by(lines.branches, spans, 0.25), spans)
    usual = lines.median(filled, np.maximum(12, 3 * np.fmax(spans, typical)) / STEP, 15, inwards=True)
    is_bulge = spans > PORE_OVER_CRACK * usual + 0.5
    outside = np.flatnonzero(lines.window(is_bulge, np.nan_to_num(usual) / 2 / STEP, 5)[:, -1] == 0)
    here = np.arange(len(lines))
    if not len(outside):
        return here
    nearest = outside[np.interp(here, outside, np.arange(len(outside))).round().astype(int)]
    return np.where(lines.branches[nearest] == lines.branches, nearest, here)
