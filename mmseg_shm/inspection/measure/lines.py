"""All centre lines of a mask in flat arrays, so that a mesh of 100,000 branches needs no loop over them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

SMOOTHING_TAPS = np.arange(-4, 5)
SMOOTHING = 1.5  # Taps of standard deviation. Unsmoothed, the stairs of a slanted line add up to 8% to its length.


@dataclass(frozen=True)
class Lines:
    """Branches of evenly spaced points, one branch after another.

    Attributes:
        points: (count, 2) as (x, y) in the photo.
        radii: The mask's half-width at each point.
        branches: Each point's branch, in rising order.
        owners: The number of each point's region.
    """

    points: np.ndarray
    radii: np.ndarray
    branches: np.ndarray
    owners: np.ndarray

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(self.points[chosen], self.radii[chosen], self.branches[chosen], self.owners[chosen])

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The places of the first and the last point of each point's branch."""
        starts = np.flatnonzero(np.diff(self.branches, prepend=-1, append=-1))
        counts = np.diff(starts)
        return np.repeat(starts[:-1], counts).astype(np.int32), np.repeat(starts[1:] - 1, counts).astype(np.int32)

    @cached_property
    def steps(self) -> np.ndarray:
        """(count, 2): each point's share of the way from its branch's first point to its last."""
        here, (first, last) = np.arange(len(self)), self.ends
        return (self.points[np.minimum(here + 1, last)] - self.points[np.maximum(here - 1, first)]) / 2

    @cached_property
    def tangents(self) -> np.ndarray:
        lengths = np.hypot(*self.steps.T)[:, None]
        return np.where(lengths > 0, self.steps / np.maximum(lengths, 1e-9), np.float32([1, 0]))

    @property
    def normals(self) -> np.ndarray:
        return self.tangents[:, ::-1] * np.float32([1, -1])

    def one_in(self, count: int) -> np.ndarray:
        """The places of every ``count``-th point, and of at least one in each branch."""
        first, last = self.ends
        return np.flatnonzero((np.arange(len(self)) - (first + last) // 2) % count == 0)

    def spread(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """From ``values`` at the ``places`` that ``one_in`` gave to all points, each from its own branch."""
        first, last = self.ends
        own = places[np.searchsorted(places, first)], places[np.searchsorted(places, last, "right") - 1]
        return np.interp(np.arange(len(self)).clip(*own), places, values).astype(np.float32)

    def window(
        self,
        values: np.ndarray,
        reach: np.ndarray | float,
        taps: int = 9,
        *,
        inwards: bool = False,
        beyond: float | None = None,
    ) -> np.ndarray:
        """(count, taps), sorted: ``values`` at up to ``reach`` points to each side.

        Past its ends a branch is mirrored, or has the value ``beyond``, or else the window moves ``inwards``.
        """
        here, (first, last) = np.arange(len(self)), self.ends
        if inwards:
            inset = np.minimum(np.rint(reach).astype(int), (last - first) // 2)
            here = here.clip(first + inset, last - inset)
        gathered = np.empty((len(self), taps), np.float32)
        for tap, share in enumerate(np.linspace(-1, 1, taps)):
            places = here + np.rint(share * reach).astype(int)
            gathered[:, tap] = values[(2 * places.clip(first, last) - places).clip(first, last)]
            if beyond is not None:
                gathered[(places < first) | (places > last), tap] = beyond
        gathered.sort(axis=1)
        return gathered

    def median(
        self, values: np.ndarray, reach: np.ndarray | float, taps: int = 9, *, inwards: bool = False
    ) -> np.ndarray:
        """Of each ``window``. NaN counts for nothing, unless it fills most of one."""
        window = self.window(values, reach, taps, inwards=inwards)
        known = taps - np.isnan(window).sum(1)
        middle = np.take_along_axis(window, np.column_stack([(known - 1) // 2, known // 2]), 1).mean(1)
        return np.where(2 * known > taps, middle, np.nan)

    def smoothed(self, sigmas: np.ndarray) -> Self:
        """By a Gaussian of about ``sigmas`` points, and at least SMOOTHING. The ends stay in place."""
        first, last = self.ends
        wide = np.minimum(sigmas // SMOOTHING, (last - first) // 4).astype(int)
        points = self.points
        for strides in (np.where(wide > 1, wide, 0), np.maximum(1, wide // 3)):
            blurred = self._blurred(points, strides)
            points = blurred + self._blurred(points - blurred, strides)  # Gives back what was cut off each bend.
        return replace(self, points=points)

    def _blurred(self, points: np.ndarray, strides: np.ndarray) -> np.ndarray:
        here, (first, last), total = np.arange(len(self)), self.ends, np.zeros_like(points)
        weights = np.exp(-((SMOOTHING_TAPS / SMOOTHING) ** 2) / 2)
        for tap, weight in zip(SMOOTHING_TAPS, (weights / weights.sum()).tolist(), strict=True):
            places = here + np.clip(tap * strides, first - last, last - first)
            within = places.clip(first, last)
            total += weight * (2 * points[within] - points[2 * within - places])
        return total


def median_by(groups: np.ndarray, values: np.ndarray, share: float = 0.5) -> np.ndarray:
    """For each value, the median (or other quantile) of its group, without NaN."""
    order = np.lexsort((values, groups))
    counts, known = np.bincount(groups), np.bincount(groups, ~np.isnan(values))
    places = np.cumsum(counts) - counts + (share * np.maximum(known - 1, 0)).round().astype(int)
    return values[order[places[groups]]]
