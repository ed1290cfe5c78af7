"""Finds the photos that show the same flat surface, and the homography between them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mmseg_shm.imaging.resizing import shrink

SIDE, THUMBNAIL_SIDE = 1280, 320
KEYPOINTS, VOTING_KEYPOINTS = 2000, 400
ALL_PAIRS_UP_TO, CANDIDATES = 150, 8
LEAST_INLIERS, LEAST_CORRELATION, LEAST_OVERLAP = 12, 0.4, 0.03
MOST_ZOOM = 4


class Features(NamedTuple):
    """``points`` are in the pixels of the whole photo, whose (width, height) is ``size``. The strongest come first."""

    size: tuple[int, int]
    points: np.ndarray
    descriptors: np.ndarray
    thumbnail: np.ndarray


def features_of(picture: np.ndarray, size: tuple[int, int]) -> Features:
    """``picture`` is the photo at any scale."""
    grey = cv2.cvtColor(shrink(picture, SIDE), cv2.COLOR_BGR2GRAY)
    # Concrete has little contrast.
    keypoints, descriptors = cv2.SIFT.create(KEYPOINTS, contrastThreshold=0.008).detectAndCompute(grey, None)
    order = np.argsort([-keypoint.response for keypoint in keypoints], kind="stable").astype(int)
    points = (np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2) + 0.5) * size[0] / grey.shape[1] - 0.5
    descriptors = np.empty((0, 128)) if descriptors is None else descriptors
    return Features(size, points[order], descriptors[order].astype(np.uint8), shrink(grey, THUMBNAIL_SIDE))


def likely_pairs(first: Sequence[Features], second: Sequence[Features]) -> list[tuple[int, int]]:
    """Places in ``first`` and ``second`` that are worth trying. If both are one list, each pair comes once."""
    if len(first) * len(second) <= ALL_PAIRS_UP_TO * (1 + (first is second)):
        pairs = {(one, other) for one in range(len(first)) for other in range(len(second))}
    else:
        pairs = _by_votes(first, second)
    if first is second:
        pairs |= {(place, place + 1) for place in range(len(first) - 1)}
        pairs = {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}
    return sorted(pairs)


def _by_votes(first: Sequence[Features], second: Sequence[Features]) -> set[tuple[int, int]]:
    strongest = [features.descriptors[:VOTING_KEYPOINTS] for features in second]
    owners = np.repeat(np.arange(len(second)), list(map(len, strongest)))
    if len(owners) < CANDIDATES:
        return set()
    cv2.setRNGSeed(0)
    index = cv2.flann.Index(np.vstack(strongest, dtype=np.float32), dict(algorithm=1, trees=4))
    pairs = set()
    for place, features in enumerate(first):
        if len(features.points):
            own = features.descriptors[:VOTING_KEYPOINTS].astype(np.float32)
            nearest, distances = index.knnSearch(own, CANDIDATES, params=dict(checks=48))
            # A true match is far nearer than the farthest of the neighbours.
            votes = np.bincount(owners[nearest.astype(int)[distances < 0.5 * distances[:, -1:]]], minlength=len(second))
            pairs |= {(place, int(other)) for other in np.argsort(-votes)[:CANDIDATES] if votes[other] > 1}
    return pairs


def homography_between(first: Features, second: Features) -> np.ndarray | None:
    """From the pixels of the first photo to those of the second, if they show the same surface."""
    if min(len(first.points), len(second.points)) < LEAST_INLIERS:
        return None
    ours, theirs = _matches(first.descriptors, second.descriptors)
    if len(ours) < LEAST_INLIERS:
        return None
    reach = 2.5 * max(1, max(second.size) / SIDE)
    homography, inliers = cv2.findHomography(first.points[ours], second.points[theirs], cv2.USAC_MAGSAC, reach)
    if homography is None or inliers.sum() < LEAST_INLIERS or not _is_a_cameras(homography, first.size, second.size):
        return None
    into, out_of = (np.diag([*np.divide(one.thumbnail.shape[::-1], one.size), 1]) for one in (second, first))
    warp = into @ homography @ np.linalg.inv(out_of)
    return homography if correlation(first.thumbnail, second.thumbnail, warp) >= LEAST_CORRELATION else None


def _matches(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of descriptors that are each other's nearest, and clearly nearer than the next."""
    ours, theirs = first.astype(np.float32), second.astype(np.float32)
    # With two more columns, one product gives the squared distances: |a|² - 2ab + |b|².
    ours = np.column_stack([-2 * ours, (ours**2).sum(1), np.ones_like(ours[:, 0])])
    distances = ours @ np.column_stack([theirs, np.ones_like(theirs[:, 0]), (theirs**2).sum(1)]).T
    rows, nearest = np.arange(len(ours)), distances.argmin(1)
    least = distances[rows, nearest]
    is_mutual = distances.min(0)[nearest] == least
    distances[rows, nearest] = np.inf
    is_clear = is_mutual & (least < 0.8**2 * distances.min(1))
    return rows[is_clear], nearest[is_clear]


def _is_a_cameras(homography: np.ndarray, size: tuple[int, int], other: tuple[int, int]) -> bool:
    """It neither mirrors nor folds the photo, nor zooms it past all use."""
    depths = np.array([(0, 0, 1), (size[0], 0, 1), (0, size[1], 1), (*size, 1)]) @ homography[2]
    areas = np.linalg.det(homography) / depths**3 * np.prod(size) / np.prod(other)
    return bool(((areas > MOST_ZOOM**-2) & (areas < MOST_ZOOM**2)).all())


def correlation(first: np.ndarray, second: np.ndarray, warp: np.ndarray) -> float:
    """Of two grey pictures' fine detail where they overlap. A time stamp, a frame or a pattern gives matches too."""
    size = second.shape[::-1]
    is_shared = cv2.erode(cv2.warpPerspective(np.ones_like(first), warp, size), np.ones((9, 9), np.uint8)) > 0
    if is_shared.mean() < LEAST_OVERLAP:
        return 0.0
    details = []
    for thumbnail in (cv2.warpPerspective(first, warp, size), second):
        grey = thumbnail.astype(np.float32)
        detail = cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3)
        # So that no single strong edge decides, and nothing that is blank in both.
        details.append(np.sign(detail[is_shared].round(2)))
    return float(np.mean(details[0] * details[1]))
