"""Tells cracks from spalls where both share a class, also where a crack runs out of a spall."""

import cv2
import numpy as np

from mmseg_shm.inspection.measure.regions import Region, Regions

THIN = 5  # A thin region is this many times as long as it is thick.
THIN_BODY = 10  # The same, where a far finer crack leaves it. A spall along an edge or a bar is long too.
LEAST_BODY, BODY_OVER_LIMB = 10, 3  # A spall's thickness in pixels, and against that of a crack which leaves it.


def is_thin(region: Region, aspect: float = THIN) -> bool:
    return len(region.pixels) >= aspect * region.thickness**2


def thin_parts(mask: np.ndarray, min_area: int) -> np.ndarray:
    """The part of ``mask`` that is cracks."""
    cracks, waiting = np.zeros_like(mask), Regions(mask, min_area).extract()
    while waiting:
        region = waiting.pop()
        limbs = _limbs_of_a_spall(region, min_area) if region.thickness >= LEAST_BODY else []
        if limbs:
            waiting += limbs
        elif is_thin(region):
            cracks[region.pixels[:, 1], region.pixels[:, 0]] = 1
    return cracks


def _limbs_of_a_spall(region: Region, min_area: int) -> list[Region]:
    """Empty if its thick part is itself long, as a wide crack with fine branches is."""
    corner = np.array(region.box[:2]) - 1
    own = np.zeros(np.array(region.box[2:])[::-1] - corner[::-1] + 1, np.uint8)
    own[tuple((region.pixels - corner).T[::-1])] = 1
    radius = region.thickness / 2 / BODY_OVER_LIMB
    beside_core = (cv2.distanceTransform(own, cv2.DIST_L2, 5) <= radius + 0.5).view(np.uint8)
    body = own & (cv2.distanceTransform(beside_core, cv2.DIST_L2, 5) <= radius + 2)
    if not body.any() or all(is_thin(part, THIN_BODY) for part in Regions(body, 1).extract()):
        return []
    limbs = Regions(own - body, min_area, corner).extract()
    return [limb for limb in limbs if np.ptp(limb.pixels, axis=0).max() > region.thickness / 2]
