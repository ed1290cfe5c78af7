"""Finds photos that are copies of each other, or views of one place, at a cost that grows with their number."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from mmseg_shm.imaging.registration import Features, correlation, features_of, homography_between
from mmseg_shm.imaging.resizing import shrink

SIDE, SKETCH_SIDE = 160, 8
NEIGHBOURS, LEAST_SKETCH_CORRELATION, LEAST_COPY_CORRELATION = 3, 0.7, 0.6
TURNS = range(8)  # Quarter turns, and the same mirrored.


def thumbnail(photo: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(shrink(photo, SIDE), cv2.COLOR_BGR2GRAY)


class Likeness:
    """Of the photos whose ``thumbnail``s are given, by their places."""

    def __init__(self, thumbnails: Sequence[np.ndarray]) -> None:
        self.thumbnails = thumbnails
        self._features = lru_cache(maxsize=64)(self._find_features)

    def overlap(self, one: int, other: int, turn: int = 0) -> bool:
        first, second = _turned(self.thumbnails[one], turn), self.thumbnails[other]
        if (
            correlation(first, second, np.diag([*np.divide(second.shape, first.shape)[::-1], 1]))
            > LEAST_COPY_CORRELATION
        ):
            return True
        return homography_between(self._features(one, turn), self._features(other, 0)) is not None

    def copies(self, some: Sequence[int], others: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Each of ``some`` with those of the ``others`` that look most like it and prove to be the same."""
        if not others:
            return
        cv2.setRNGSeed(0)
        sketches = np.array([_sketch(self.thumbnails[other]).ravel() for other in others])
        index = cv2.flann.Index(sketches, dict(algorithm=1, trees=4))
        for one in some:
            sketch = _sketch(self.thumbnails[one])
            turned = np.array([_turned(sketch, turn).ravel() for turn in TURNS])
            nearest, distances = index.knnSearch(turned, min(NEIGHBOURS, len(others)), params=dict(checks=32))
            for flat in np.argsort(distances, axis=None)[:NEIGHBOURS].tolist():
                place, turn = int(nearest.flat[flat]), flat // nearest.shape[1]
                other = others[place]
                is_likely = other != one and turned[turn] @ sketches[place] > LEAST_SKETCH_CORRELATION
                if is_likely and self.overlap(one, other, turn):
                    yield one, other

    def _find_features(self, place: int, turn: int) -> Features:
        grey = _turned(self.thumbnails[place], turn)
        return features_of(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), (grey.shape[1], grey.shape[0]))


def _turned(picture: np.ndarray, turn: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(picture[::-1] if turn >= 4 else picture, turn))


def _sketch(grey: np.ndarray) -> np.ndarray:
    """Of length 1, and without the gradient of light that unrelated photos share."""
    small = cv2.resize(grey.astype(np.float32), (SKETCH_SIDE, SKETCH_SIDE), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), 1.5)
    return detail / max(float(np.linalg.norm(detail)), 1e-3)
