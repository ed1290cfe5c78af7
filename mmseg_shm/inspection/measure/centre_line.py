"""The centre lines of thin regions: smooth, free of spurs, and reaching to the tips."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from mmseg_shm.imaging.skeleton import Chains, chains, thin
from mmseg_shm.inspection.measure.lines import Lines, median_by
from mmseg_shm.inspection.measure.regions import Region, Regions

TIP_SAMPLES = 96


def centre_lines(regions: Regions, chosen: Sequence[Region]) -> tuple[Lines, np.ndarray]:
    """At least one branch for each of the ``chosen`` regions, and the places of the free ends among their points."""
    found = _without_spurs(regions, regions.filled_pixels(chosen))
    branches = np.repeat(np.arange(len(found.starts) - 1), np.diff(found.starts))
    points, radii = regions.points(found.pixels).astype(np.float32), regions.radius.ravel()[found.pixels]
    lines = Lines(points, radii, branches, regions.labels.ravel()[found.pixels])
    typical, (first, last) = median_by(branches, radii), lines.ends
    free_first, free_last = found.neighbours[first] == 1, found.neighbours[last] == 1

    # Thinning bends a line towards a corner of its tip, so the last stretch is drawn anew.
    here, bent = np.arange(len(lines)), np.rint(1.5 * typical)
    is_long = last - first >= bent * free_first + bent * free_last + 4
    is_bent = (free_first & (here - first < bent)) | (free_last & (last - here < bent))
    kept = np.where(is_long, ~is_bent, ~(free_first & free_last))
    lines = lines[kept].smoothed(0.6 * typical[kept])
    here, (first, last) = np.arange(len(lines)), lines.ends
    places = np.flatnonzero(((here == first) & free_first[kept]) | ((here == last) & free_last[kept]))
    lines, free_ends = _with_tips(lines, places, _to_the_tips(lines, places, typical[kept][places], regions))

    has_line, parts = set(np.unique(lines.owners).tolist()), [lines]
    for number, region in enumerate((one for one in chosen if one.number not in has_line), len(found.starts)):
        points = _longest_chord(region)
        parts.append(Lines(points, regions.radius_at(points), *np.full((len(points), 2), (number, region.number)).T))
    fields = zip(*((one.points, one.radii, one.branches, one.owners) for one in parts), strict=True)
    points, radii, branches, owners = map(np.concatenate, fields)
    is_chord = branches >= len(found.starts)
    chord_ends = np.flatnonzero(is_chord & ((np.diff(branches, prepend=-1) > 0) | (np.diff(branches, append=-1) != 0)))
    return Lines(points, np.maximum(radii, 0.5), branches, owners), np.concatenate([free_ends, chord_ends])


def _with_tips(lines: Lines, places: np.ndarray, steps: np.ndarray) -> tuple[Lines, np.ndarray]:
    """Lengthens the free ends at ``places`` by ``steps``, a pixel at a time. Also returns where they are then."""
    counts = np.ones(len(lines), int)
    counts[places] += np.ceil(np.hypot(*steps.T)).astype(int)
    copied, starts = np.repeat(np.arange(len(lines)), counts), np.cumsum(counts) - counts
    is_first = np.diff(lines.branches, prepend=-1) > 0
    shares = (np.arange(len(copied)) - starts[copied]) / np.maximum(counts - 1, 1)[copied]
    all_steps = np.zeros_like(lines.points)
    all_steps[places] = steps
    longer = lines[copied]
    longer.points[:] += np.where(is_first[copied], 1 - shares, shares)[:, None] * all_steps[copied]
    return longer, np.where(is_first, starts, starts + counts - 1)[places]


def _without_spurs(regions: Regions, pixels: np.ndarray) -> Chains:
    """A corner or a bump of the outline grows a spur that hardly leaves the region's body."""
    mask = np.zeros(regions.radius.shape, np.uint8)
    mask.ravel()[pixels] = 1
    thin(mask, pixels)
    radius, columns = regions.radius.ravel(), regions.radius.shape[1]
    for _ in range(2):
        found = chains(np.flatnonzero(mask), columns)
        first, last, lengths = found.starts[:-1], found.starts[1:] - 1, np.diff(found.starts)
        roots = np.where(found.neighbours[first] == 1, last, first)
        is_twig = (found.neighbours[first + last - roots] == 1) & (found.neighbours[roots] > 2)
        is_spur = is_twig & (lengths < 2.5 * radius[found.pixels[roots]] + 4)
        if not is_spur.any():
            return found
        mask.ravel()[found.pixels[np.repeat(is_spur, lengths) & (found.neighbours <= 2)]] = 0
        thin(mask, found.pixels[mask.ravel()[found.pixels] > 0])
    return chains(np.flatnonzero(mask), columns)


def _to_the_tips(lines: Lines, places: np.ndarray, radii: np.ndarray, regions: Regions) -> np.ndarray:
    """(count, 2): the step straight on from each of the ``places`` to the edge of the mask."""
    first, last = (end[places] for end in lines.ends)
    inwards = np.where(places == first, 1, -1) * (3 + np.rint(2 * radii).astype(int))
    ends = lines.points[places]
    headings = ends - lines.points[(places + inwards).clip(first, last)]
    headings /= np.maximum(np.hypot(*headings.T), 1e-9)[:, None]
    distances = (8 * radii[:, None] + 8) * (np.arange(TIP_SAMPLES) + 0.5) / TIP_SAMPLES
    ahead = ends[:, None] + distances[..., None] * headings[:, None]
    is_inside = regions.radius_at(ahead.reshape(-1, 2)).reshape(distances.shape) > 0
    return headings * (is_inside.cumprod(1).mean(1) * (8 * radii + 8))[:, None]


def _longest_chord(region: Region) -> np.ndarray:
    """For a region that is too stubby to have a line."""
    hull = cv2.convexHull(region.rings[0])[:, 0].astype(float)
    start, end = hull[list(np.unravel_index(cdist(hull, hull).argmax(), (len(hull),) * 2))]
    length = float(np.linalg.norm(end - start))
    half_pixel = (end - start) / length / 2 if length else np.array([0.5, 0])
    return np.linspace(start - half_pixel, end + half_pixel, int(length) + 2, dtype=np.float32)
