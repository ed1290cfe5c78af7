"""One defect, once: links its sightings in overlapping photos, and gives each part of it to the best of them."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mmseg_shm.imaging.registration import Features, features_of, homography_between, likely_pairs
from mmseg_shm.inspection.findings import badness, rounded
from mmseg_shm.inspection.measure.scale import mapped
from mmseg_shm.inspection.results.outlines import Neighbours, half_width, points_of
from mmseg_shm.io.images import read_photo
from mmseg_shm.io.progress import map_on_all_cores

Record = dict[str, Any]
Pairs = list[tuple[int, int, list]]
PointsIn = Callable[[int], list[np.ndarray]]  # Of each finding in the photo at a place.
MISFIT, MISFIT_PX = 0.003, 3  # Of a photo's longer side: no surface is quite flat, and no lens quite true.
LEAST_SHARED_POINTS = 8
LEAST_AGREEMENT = 1 / 3


class Overlap(NamedTuple):
    """Another photo, with its findings' points, and the way to its pixels. One of each two ``wins_ties``."""

    photo: Record
    points: Sequence[np.ndarray]
    homography: np.ndarray
    wins_ties: bool


def link_views(records: Sequence[Record], previews: Sequence[Path], earlier: Record | None) -> Record:
    """Adds the SIGHTING_KEYS to every defect. ``earlier`` is what this returned before, and may save the search."""
    chosen = [place for place, record in enumerate(records) if record["defects"]]
    photos = [records[place] for place in chosen]
    fingerprint = hashlib.sha256(json.dumps([photo["digest"] for photo in photos]).encode()).hexdigest()
    if earlier and earlier["fingerprint"] == fingerprint:
        pairs = earlier["pairs"]
    else:
        pairs = _neighbouring_windows(photos) + _registered_pairs(photos, [previews[place] for place in chosen])

    @lru_cache(maxsize=64)
    def points_in(place: int) -> list[np.ndarray]:
        return list(map(points_of, photos[place]["defects"]))

    overlaps = [
        (one, other, matrix)
        for one, other, matrix in pairs
        if photos[one]["window"] or _findings_agree(photos, one, other, matrix, points_in)
    ]
    _link(photos, overlaps, points_in)
    linked = {place for one, other, _ in overlaps for place in (one, other)}
    orthophotos = {photo["file"] for photo in photos if photo["window"]}
    for place, photo in enumerate(photos):  # The windows of a lone orthophoto all have their place.
        if len(photos) == 1 or (photo["window"] and len(orthophotos) == 1):
            linked.add(place)
    return {
        "fingerprint": fingerprint,
        "pairs": pairs,
        "overlaps": [(photos[one]["photo"], photos[other]["photo"], matrix) for one, other, matrix in overlaps],
        "registered": [photo["photo"] for place, photo in enumerate(photos) if place in linked],
        "unregistered": [photo["photo"] for place, photo in enumerate(photos) if place not in linked],
    }


def reach_in(photo: Record) -> float:
    """How far apart two sightings of one point may lie after registration, in pixels."""
    return MISFIT_PX + MISFIT * max(photo["width"], photo["height"])


def inset(photo: Record, points: np.ndarray) -> np.ndarray:
    """How far inside the photo each point is; negative outside it."""
    return np.minimum(points + 0.5, np.array([photo["width"], photo["height"]]) - 0.5 - points).min(1)


def zoom_at(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(np.linalg.det(homography) / (points @ homography[2, :2] + homography[2, 2]) ** 3))


def _neighbouring_windows(photos: Sequence[Record]) -> Pairs:
    places = [place for place, photo in enumerate(photos) if photo["window"]]
    windows = np.array([photos[place]["window"] for place in places]).reshape(-1, 4)
    pairs: Pairs = []
    for number, place in enumerate(places):
        apart = windows[number, :2] - windows[:, :2]
        for other in np.flatnonzero(((apart < windows[:, 2:]) & (-apart < windows[number, 2:])).all(1)):
            if other > number and photos[places[other]]["file"] == photos[place]["file"]:
                across, down = apart[other].tolist()
                pairs.append((place, places[other], [[1, 0, across], [0, 1, down], [0, 0, 1]]))
    return pairs


def _registered_pairs(photos: Sequence[Record], previews: Sequence[Path]) -> Pairs:
    places = [place for place, photo in enumerate(photos) if not photo["window"]]
    if len(places) < 2:
        return []
    features = photo_features([photos[place] for place in places], [previews[place] for place in places])
    return [(places[one], places[other], matrix.tolist()) for one, other, matrix in registered(features, features)]


def photo_features(photos: Sequence[Record], previews: Sequence[Path]) -> list[Features]:
    def one(place: int) -> Features:
        return features_of(read_photo(previews[place]), (photos[place]["width"], photos[place]["height"]))

    return map_on_all_cores(one, range(len(photos)), "Looking for overlaps")


def registered(first: Sequence[Features], second: Sequence[Features]) -> list[tuple[int, int, np.ndarray]]:
    pairs = likely_pairs(first, second)
    found = map_on_all_cores(lambda pair: homography_between(first[pair[0]], second[pair[1]]), pairs, "Registering")
    return [(*pair, homography) for pair, homography in zip(pairs, found, strict=True) if homography is not None]


def _findings_agree(photos: Sequence[Record], one: int, other: int, matrix: list, points_in: PointsIn) -> bool:
    """Panels from one mould register too, but have cracks of their own. A far view may lack what a close one finds."""
    for here, there, homography in ((one, other, np.array(matrix)), (other, one, np.linalg.inv(matrix))):
        moved = mapped(homography, np.vstack(points_in(here)))
        shared = moved[inset(photos[there], moved) > 0]
        reach = reach_in(photos[there]) + max(map(half_width, photos[there]["defects"]))
        if not len(shared) or np.mean(Neighbours(points_in(there)).at(shared, reach) >= 0) >= LEAST_AGREEMENT:
            return True
    return False


def own_shares(photo: Record, points: Sequence[np.ndarray], overlaps: Sequence[Overlap]) -> list[float]:
    """Of each finding, the part that no other photo sees better."""
    yielded = [np.zeros(len(own), bool) for own in points]
    for other in overlaps:
        for number, moved, found in _sightings(photo, points, other):
            # The closer view sees a point better, and of two alike, the one that has it nearer its middle.
            margin = inset(other.photo, moved) * zoom_at(other.homography, points[number]) - inset(
                photo, points[number]
            )
            yielded[number] |= (found >= 0) & (margin > (-0.01 if other.wins_ties else 0.01))
    return [rounded(1 - float(own.mean())) for own in yielded]


def _sightings(
    photo: Record, points: Sequence[np.ndarray], other: Overlap
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each finding's place, its points in the other photo, and the place of the like finding at each, or -1."""
    for kind in {defect["kind"] for defect in photo["defects"]}:
        theirs = zip(other.photo["defects"], other.points, strict=True)
        neighbours = Neighbours([own if defect["kind"] == kind else own[:0] for defect, own in theirs])
        for number, defect in enumerate(photo["defects"]):
            if defect["kind"] == kind:
                moved = mapped(other.homography, points[number])
                yield number, moved, neighbours.at(moved, reach_in(other.photo) + half_width(defect))


def _link(photos: Sequence[Record], pairs: Pairs, points_in: PointsIn) -> None:
    ways: list[list[tuple[int, np.ndarray]]] = [[] for _ in photos]
    for one, other, matrix in pairs:
        ways[one].append((other, np.array(matrix)))
        ways[other].append((one, np.linalg.inv(matrix)))
    same = DisjointSet((place, number) for place, photo in enumerate(photos) for number in range(len(photo["defects"])))
    shares = {}
    for here, photo in enumerate(photos):
        if not ways[here]:
            continue
        overlaps = {there: Overlap(photos[there], points_in(there), way, there < here) for there, way in ways[here]}
        for there, overlap in overlaps.items():
            for number, moved, found in _sightings(photo, points_in(here), overlap):
                for index in np.flatnonzero(np.bincount(found + 1)[1:] >= min(LEAST_SHARED_POINTS, len(moved) / 2)):
                    same.merge((here, number), (there, int(index)))
        shares[here] = own_shares(photo, points_in(here), list(overlaps.values()))

    groups = [sorted(group) for group in same.subsets()]
    groups.sort(
        key=lambda group: max(badness(photos[place]["defects"][number]) for place, number in group), reverse=True
    )
    for shared_number, group in enumerate(groups, 1):
        sightings = [photos[place]["defects"][number] for place, number in group]
        for (place, number), defect in zip(group, sightings, strict=True):
            defect.update(defect=shared_number, own_share=shares[place][number] if place in shares else 1.0)
        best = max(sightings, key=lambda defect: defect["own_share"] * defect["area_px"])
        lengths = [defect["own_share"] * defect["length_mm"] for defect in sightings if defect["length_mm"]]
        for defect in sightings:
            defect.update(best_view=defect is best, whole_length_mm=rounded(sum(lengths)) if lengths else None)
