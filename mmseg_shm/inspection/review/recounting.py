"""Counts each defect once again, where a reviewer has rejected one of its sightings or drawn another."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mmseg_shm.inspection.findings import rounded
from mmseg_shm.inspection.results.exchange import counts
from mmseg_shm.inspection.results.outlines import SAME_PLACE, Neighbours, half_width, points_of
from mmseg_shm.inspection.review.remeasuring import DRAWN
from mmseg_shm.inspection.views.overlaps import Sighting, own_shares, sightings_in, ways_between, whole_length

Record = dict[str, Any]


def without_retraced(defects: Sequence[Record]) -> list[Record]:
    """Of one photo. Where a drawn crack runs along an earlier finding, it adds nothing to the quantities."""
    kept: list[Record] = []
    for defect in defects:
        if defect["layer"] == DRAWN:
            others = Neighbours([points_of(one) for one in filter(counts, kept) if one["kind"] == defect["kind"]])
            new = np.mean(others.at(points_of(defect), SAME_PLACE + half_width(defect)) < 0)
            quantities = {name: rounded(new * size) for name, size in defect["quantities"].items()}
            defect = {**defect, "quantities": quantities}
        kept.append(defect)
    return kept


class Recounter:
    """``overlaps`` are inspection.json's. A photo is counted again only when it or one beside it has changed."""

    def __init__(self, overlaps: Sequence[tuple[str, str, list]]) -> None:
        self.ways = ways_between(overlaps)
        self._known: dict[str, tuple[list, list[float]]] = {}

    def __call__(self, photos: Mapping[str, Record]) -> list[Record]:
        changed = {name for name in self.ways if not all(map(_is_as_found, photos[name]["defects"]))}
        if not changed:
            return list(photos.values())
        recounted, beside = dict(photos), {other for name in changed for other in self.ways[name]}
        for name in changed | beside:
            shares = iter(self._shares(name, photos))
            defects = [{**one, "own_share": next(shares) if counts(one) else 0.0} for one in photos[name]["defects"]]
            recounted[name] = {**photos[name], "defects": defects}
        return _with_whole_lengths(list(recounted.values()))

    def _shares(self, name: str, photos: Mapping[str, Record]) -> list[float]:
        def counted(name: str) -> tuple[Record, list[np.ndarray]]:
            defects = list(filter(counts, photos[name]["defects"]))
            return {**photos[name], "defects": defects}, list(map(points_of, defects))

        asked = [photos[one]["defects"] for one in (name, *self.ways[name])]
        if name not in self._known or self._known[name][0] != asked:
            photo, points = counted(name)
            seen: list[Sighting] = []
            for other, way in self.ways[name].items():
                seen += sightings_in(photo, points, *counted(other), way)
            self._known[name] = asked, own_shares(points, seen)
        return self._known[name][1]


def _is_as_found(defect: Record) -> bool:
    return counts(defect) and defect["layer"] != DRAWN


def _with_whole_lengths(photos: Sequence[Record]) -> list[Record]:
    sightings = defaultdict(list)
    for defect in (one for photo in photos for one in photo["defects"] if one.get("whole_length_mm")):
        sightings[defect["defect"]].append(defect)
    lengths = {number: whole_length(own) for number, own in sightings.items()}

    def updated(defect: Record) -> Record:
        whole = defect.get("whole_length_mm") and lengths[defect["defect"]]
        return defect if whole == defect.get("whole_length_mm") else {**defect, "whole_length_mm": whole}

    return [{**photo, "defects": list(map(updated, photo["defects"]))} for photo in photos]
