"""The connected regions of a mask. Their cost follows their pixels, not their bounding boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

OUTLINE_TOLERANCE = 0.75  # Pixels. It removes the stairs of a slanted edge, and nothing else.


@dataclass(frozen=True)
class Region:
    """Points are (x, y) in the photo.

    Attributes:
        pixels: (count, 2), row by row.
        rings: The border pixels of its outline, then of each hole.
        thickness: The diameter of the largest circle within it.
        number: Its value in the ``labels`` of its ``Regions``.
    """

    pixels: np.ndarray
    rings: list[np.ndarray]
    thickness: float
    number: int

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, the last two exclusive."""
        left, top, width, height = cv2.boundingRect(self.rings[0])
        return left, top, left + width, top + height

    @cached_property
    def outline(self) -> list[np.ndarray]:
        """The ``rings`` as polygons with few corners."""
        return [cv2.approxPolyDP(ring, OUTLINE_TOLERANCE, closed=True)[:, 0] for ring in self.rings]

    def some_pixels(self, count: int) -> np.ndarray:
        """About ``count`` pixels from all over it."""
        return self.pixels[:: max(1, len(self.pixels) // count)]


class Regions:
    """The 8-connected regions of a mask that have at least ``min_area`` pixels.

    Work is confined to the box around the mask's pixels, plus a blank margin. Smaller holes than
    ``min_area`` are closed for the ``radius``, since a pinhole would split a centre line.
    """

    def __init__(self, mask: np.ndarray, min_area: int, corner: Sequence[int] | np.ndarray = (0, 0)) -> None:
        """``corner`` is where in the photo the mask starts."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        self.origin = np.add([left - 1, top - 1], corner).astype(np.int32)
        self._mask = np.pad(mask[top : top + height, left : left + width], 1).view(np.uint8)
        self.labels = np.asarray(cv2.connectedComponents(self._mask)[1], np.int32)
        self._flat = np.flatnonzero(self._mask.view(bool))
        self._areas = np.bincount(self.labels.ravel()[self._flat], minlength=1)
        self._min_area = min_area

    def __len__(self) -> int:
        return int((self._areas[1:] >= self._min_area).sum())

    def extract(self) -> list[Region]:
        """Also sets ``radius``, each pixel's distance to the edge. It and ``labels`` start at ``origin``."""
        owners = self.labels.ravel()[self._flat]
        self._mask.ravel()[self._flat[self._areas[owners] < self._min_area]] = 0
        rings: dict[int, list[np.ndarray]] = {}
        for contour in cv2.findContours(self._mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            area = cv2.contourArea(contour, oriented=True)  # Positive for a hole.
            if 0 < area < self._min_area:
                cv2.fillPoly(self._mask, [contour], (1,))
                cv2.fillPoly(self.labels, [contour], (int(self.labels[contour[0, 0, 1], contour[0, 0, 0]]),))
            else:
                own = rings.setdefault(self.labels[contour[0, 0, 1], contour[0, 0, 0]], [])
                own.insert(len(own) if area > 0 else 0, contour[:, 0] + self.origin)
        self.radius: np.ndarray = cv2.distanceTransform(self._mask, cv2.DIST_L2, cv2.DIST_MASK_5)
        np.subtract(self.radius, 0.5, out=self.radius)

        groups = np.split(self._flat[np.argsort(owners, kind="stable")], np.cumsum(self._areas)[:-1])
        return [
            Region(self.points(groups[label]), rings[label], 2 * float(self.radius.ravel()[groups[label]].max()), label)
            for label in sorted(rings)
        ]

    def filled_pixels(self, chosen: Sequence[Region]) -> np.ndarray:
        """Indices into the flattened ``radius`` of the ``chosen`` regions and their closed pinholes."""
        flat = np.flatnonzero(self._mask)
        return flat[np.isin(self.labels.ravel()[flat], [region.number for region in chosen])]

    def points(self, flat: np.ndarray) -> np.ndarray:
        return np.column_stack(np.divmod(flat, self._mask.shape[1])[::-1]).astype(np.int32) + self.origin

    def flat(self, points: np.ndarray) -> np.ndarray:
        """Indices into the flattened ``radius``. A point beyond the margin gets one within it."""
        x, y = (np.rint(points) - self.origin).clip(0, np.array(self._mask.shape[::-1]) - 1).astype(np.int64).T
        return y * self._mask.shape[1] + x

    def radius_at(self, points: np.ndarray) -> np.ndarray:
        """Negative outside the regions."""
        return self.radius.ravel()[self.flat(points)]
