"""The centre lines of thin regions: smooth, free of spurs, and reaching to the tips."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from mmseg_shm.imaging.skeleton import link, paths, thin
from mmseg_shm.inspection.measure.regions import Region, Regions

LEAST_SMOOTHING = 1.5  # Pixels. Unsmoothed, the stairs of a slanted line would add up to 8% to its length.
TIP_STEP = 0.25


class Branch(NamedTuple):
    """Points (count, 2) about a pixel apart, and the mask's half-width at each."""

    points: np.ndarray
    radii: np.ndarray


def centre_lines(regions: Regions, chosen: Sequence[Region]) -> list[list[Branch]]:
    if not chosen:
        return []
    mask = (regions.radius > 0).view(np.uint8)
    own = [regions.flat(region.pixels) for region in chosen]
    # A closed pinhole belongs to no region's pixels, so a line through one is found from the pixels around it.
    thin(mask, np.concatenate(own))
    lines = []
    for region, pixels in zip(chosen, own, strict=True):
        skeleton = _connected(mask, pixels[mask.ravel()[pixels] > 0].tolist())
        lines.append(_branches(skeleton, regions) or [_straight(region, regions)])
    return lines


def _connected(mask: np.ndarray, seeds: list[int]) -> list[int]:
    width, flat = mask.shape[1], mask.ravel()
    around = np.array([row + column for row in (-width, 0, width) for column in (-1, 0, 1)])
    found, fresh = set(seeds), seeds
    while fresh:
        near = (np.array(fresh)[:, None] + around).ravel()
        fresh = list(set(near[flat[near] > 0].tolist()) - found)
        found.update(fresh)
    return sorted(found)


def _branches(skeleton: list[int], regions: Regions) -> list[Branch]:
    radius, links = regions.radius.ravel(), link(skeleton, regions.radius.shape[1])
    for path in list(paths(links)):
        tip, *_, root = path if len(links[path[0]]) == 1 else path[::-1]
        # A corner or a bump of the outline grows a spur that hardly leaves the region's body.
        if len(links.get(tip, ())) == 1 and len(links[root]) > 2 and len(path) < 2 * radius[root] + 3:
            links[root].remove(path[1] if path[0] == root else path[-2])
            for pixel in set(path) - {root}:
                del links[pixel]
    branches = (
        _smooth(regions.points(np.array(path)), [len(links[end]) == 1 for end in (path[0], path[-1])], regions)
        for path in paths(links)
    )
    return [branch for branch in branches if branch]


def _smooth(pixels: np.ndarray, free_ends: Sequence[bool], regions: Regions) -> Branch | None:
    typical = float(np.median(regions.radius_at(pixels)))
    # Thinning bends a line towards a corner of its tip, so the last stretch is drawn anew.
    first, last = (round(1.5 * typical) * free for free in free_ends)
    if all(free_ends) and len(pixels) < first + last + 5:
        return None
    points = (pixels[first : len(pixels) - last] if len(pixels) > first + last + 2 else pixels).astype(float)
    sigma = max(LEAST_SMOOTHING, typical / 3)
    margin = round(4 * sigma)
    padded = np.pad(points, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    points = gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]
    for free in free_ends:
        points = points[::-1]
        points = np.vstack([points, _to_the_tip(points, typical, regions)]) if free else points
    return Branch(points, np.maximum(regions.radius_at(points), 0.5))


def _to_the_tip(points: np.ndarray, radius: float, regions: Regions) -> np.ndarray:
    """Straight on from the last point, to the edge of the mask."""
    heading = points[-1] - points[max(0, len(points) - 4 - round(2 * radius))]
    heading /= max(np.linalg.norm(heading), 1e-9)
    steps = np.arange(TIP_STEP, 5 * radius + 4, TIP_STEP)
    inside = regions.radius_at(points[-1] + steps[:, None] * heading) > 0
    reach = steps[inside.argmin() if not inside.all() else -1] - TIP_STEP / 2
    return points[-1] + np.linspace(0, reach, int(reach) + 2)[1:, None] * heading


def _straight(region: Region, regions: Regions) -> Branch:
    """For a region that is too stubby to have a line: its longest chord."""
    hull = cv2.convexHull(region.rings[0])[:, 0].astype(float)
    start, end = hull[list(np.unravel_index(cdist(hull, hull).argmax(), (len(hull),) * 2))]
    length = float(np.linalg.norm(end - start))
    half_pixel = (end - start) / length / 2 if length else np.array([0.5, 0])
    points = np.linspace(start - half_pixel, end + half_pixel, int(length) + 2)
    return Branch(points, np.maximum(regions.radius_at(points), 0.5))
