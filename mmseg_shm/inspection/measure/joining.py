"""Closes the gaps in a mask across which the photo shows a crack to go on."""

import cv2
import numpy as np

from mmseg_shm.inspection.measure.centre_line import centre_lines
from mmseg_shm.inspection.measure.profiles import brightness_at
from mmseg_shm.inspection.measure.regions import Regions

WIDEST_GAP = 40  # Pixels.
TURNS = np.radians(np.arange(-60, 61, 4))
ENDS_AT_ONCE = 1000
SMALLEST_PIECE = 4  # Pixels.
LEAST_DEPTH, LEAST_SHARE_OF_CRACK = 3.0, 0.3  # Of the line in a gap, in grey levels and against the crack beside it.


def with_gaps_closed(mask: np.ndarray, grey: np.ndarray, most_pieces: int) -> np.ndarray:
    regions = Regions(mask, SMALLEST_PIECE)
    if not 1 < len(regions) <= most_pieces:
        return mask
    lines, free_ends = centre_lines(regions, regions.extract())
    closed = mask.copy()
    for start in range(0, len(free_ends), ENDS_AT_ONCE):
        places = free_ends[start : start + ENDS_AT_ONCE]
        ends, radii = lines.points[places], lines.radii[places]
        outwards = np.where(places == lines.ends[0][places], -1, 1)
        headings = np.angle(outwards * (lines.tangents[places] @ (1, 1j)))
        targets = _nearest_ahead(regions, ends, headings, lines.owners[places])
        found = np.flatnonzero(~np.isnan(targets[:, 0]))
        if not len(found):
            continue
        ends, targets, radii, headings = ends[found], targets[found], radii[found], headings[found]
        behind = ends - (8 + 2 * radii[:, None]) * np.column_stack([np.cos(headings), np.sin(headings)])
        crack, gap = _line_depth(grey, behind, ends, radii), _line_depth(grey, ends, targets, radii)
        for place in np.flatnonzero(gap > np.maximum(LEAST_DEPTH, LEAST_SHARE_OF_CRACK * crack)):
            inside = ends[place] + (behind[place] - ends[place]) / 5
            corners = np.rint([inside, ends[place], targets[place]]).astype(np.int32)
            cv2.polylines(closed, [corners], False, (1,), max(1, round(2 * float(radii[place])) - 1))
    return closed


def _nearest_ahead(regions: Regions, ends: np.ndarray, headings: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """(count, 2): the pixel of another piece that is nearest and straightest ahead of each end, or NaN."""
    distances = np.arange(1, WIDEST_GAP + 1)
    rays = (ends @ (1, 1j))[:, None, None] + distances * np.exp(1j * (headings[:, None] + TURNS))[..., None]
    points = np.column_stack([rays.real.ravel(), rays.imag.ravel()])
    flat = regions.flat(points).reshape(rays.shape)
    is_other = (regions.radius.ravel()[flat] > 0) & (regions.labels.ravel()[flat] != owners[:, None, None])
    costs = np.where(is_other, distances * (1 + TURNS[:, None] ** 2), np.inf).reshape(len(ends), -1)
    best = points.reshape(len(ends), -1, 2)[np.arange(len(ends)), costs.argmin(1)]
    return np.where(np.isfinite(costs.min(1))[:, None], best, np.nan)


def _line_depth(grey: np.ndarray, starts: np.ndarray, ends: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """How much darker than both its sides the photo is along most of each way, beyond what its texture explains."""
    start, way = starts @ (1, 1j), (ends - starts) @ (1, 1j)
    normal, stray = 1j * way / np.maximum(np.abs(way), 1e-9), 1 + np.abs(way) / 10
    middles = start[:, None] + way[:, None] * np.linspace(0.1, 0.9, 9)

    def darkest(aside: np.ndarray) -> np.ndarray:
        offsets = (aside[:, None] + stray[:, None] * np.linspace(-1, 1, 7)) * normal[:, None]
        points = (middles[..., None] + offsets[:, None]).reshape(len(start), -1)
        return brightness_at(grey, points.real, points.imag).reshape(*middles.shape, -1).min(2)

    apart = radii + 2 * stray + 2
    sides = np.minimum(np.median(darkest(apart), axis=1), np.median(darkest(-apart), axis=1))
    return sides - np.percentile(darkest(0 * apart), 75, axis=1)
