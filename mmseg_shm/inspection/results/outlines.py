"""Findings as their records outline them: drawn, sampled and matched. Points are (x, y)."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from mmseg_shm.imaging.skeleton import thinned

Record = Mapping[str, Any]
MOST_POINTS = 20_000
SAME_PLACE = 3  # Pixels.


def rings_of(defect: Record) -> list[np.ndarray]:
    return [np.array(ring, np.int32).reshape(-1, 2) for ring in defect["outline"]]


def box_of(defect: Record) -> list[int]:
    return [defect[side] for side in ("left", "top", "right", "bottom")]


def points_of(defect: Record) -> np.ndarray:
    """Spread evenly along its centre line if it has a length, and otherwise over its area."""
    left, top, right, bottom = box_of(defect)
    mask = np.zeros((bottom - top, right - left), np.uint8)
    cv2.fillPoly(mask, rings_of(defect), (1,), offset=(-left, -top))
    points = cv2.findNonZero((thinned(mask > 0) if defect["length_px"] else mask > 0).astype(np.uint8)).reshape(-1, 2)
    if not defect["length_px"] and (step := int(np.sqrt(len(points) / MOST_POINTS))) > 1:
        points = points[(points % step == 0).all(1)]
    return np.add(points, (left, top), dtype=float)


class Neighbours:
    """Finds which of some findings lies at a place."""

    def __init__(self, points: Sequence[np.ndarray]) -> None:
        self.tree = KDTree(np.vstack([np.empty((0, 2)), *points]))
        self.owners = np.append(np.repeat(np.arange(len(points)), list(map(len, points))), -1).astype(int)

    def at(self, points: np.ndarray, reach: float) -> np.ndarray:
        """For each point, the place of the nearest finding within ``reach``, or -1."""
        return self.owners[self.tree.query(points, distance_upper_bound=reach)[1]]


def neighbours_of_kind(defects: Sequence[Record], points: Sequence[np.ndarray], kind: str) -> Neighbours:
    """Places count through all ``defects``, and those of other kinds are never found."""
    return Neighbours([own if defect["kind"] == kind else own[:0] for defect, own in zip(defects, points, strict=True)])


def same_findings(now: Sequence[Record], before: Sequence[Record]) -> dict[int, int]:
    """From places in ``now`` to places in ``before``, for findings of one photo and class that mostly coincide."""
    pairs = []
    for name in {defect["class"] for defect in now}:
        new, old = ([place for place, one in enumerate(own) if one["class"] == name] for own in (now, before))
        earlier_points = [points_of(before[place]) for place in old]
        neighbours = Neighbours(earlier_points)
        for place in new:
            points = points_of(now[place])
            counts = np.bincount(neighbours.at(points, SAME_PLACE + half_width(now[place])) + 1)[1:]
            for other in np.flatnonzero(counts).tolist():
                if counts[other] > max(len(points), len(earlier_points[other])) / 2:
                    pairs.append((counts[other], place, old[other]))
    matches: dict[int, int] = {}
    taken = set()
    for _, place, other in sorted(pairs, reverse=True):
        if place not in matches and other not in taken:
            matches[place] = other
            taken.add(other)
    return matches


def half_width(defect: Record) -> float:
    """Of its mask, by which two centre lines of it may differ."""
    return defect["area_px"] / defect["length_px"] / 2 if defect["length_px"] else 0.0
