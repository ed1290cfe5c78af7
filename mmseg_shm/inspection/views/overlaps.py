"""One defect, once: links its sightings in overlapping photos, and gives each part of it to the best of them."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mmseg_shm.imaging.registration import Features, features_of, homography_between, likely_pairs
from mmseg_shm.inspection.findings import badness, rounded
from mmseg_shm.inspection.measure.scale import mapped
from mmseg_shm.inspection.results.outlines import Neighbours, half_width, neighbours_of_kind, points_of
from mmseg_shm.io.images import read_photo
from mmseg_shm.io.progress import map_on_all_cores

Record = dict[str, Any]
Pairs = list[tuple[int, int, list]]
PointsIn = Callable[[int], list[np.ndarray]]  # Of each finding in the photo at a place.
MISFIT, MISFIT_PX = 0.003, 3  # Of a photo's longer side: no surface is quite flat, and no lens quite true.
LEAST_SHARED_POINTS = 8
LEAST_AGREEMENT = 1 / 3


class Way(NamedTuple):
    """To the pixels of another photo. One of each two ``wins_ties``."""

    homography: np.ndarray
    wins_ties: bool


class Sighting(NamedTuple):
    """A finding in another photo. For each of its points: the place of the like finding there, or -1."""

    number: int
    found: np.ndarray
    is_seen_better: np.ndarray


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


def ways_between[Key](pairs: Iterable[tuple[Key, Key, list]]) -> dict[Key, dict[Key, Way]]:
    """From each photo to each that it overlaps."""
    ways: dict[Key, dict[Key, Way]] = {}
    for first, second, matrix in pairs:
        ways.setdefault(first, {})[second] = Way(np.array(matrix), wins_ties=False)
        ways.setdefault(second, {})[first] = Way(np.linalg.inv(matrix), wins_ties=True)
    return ways


def sightings_in(
    photo: Record, points: Sequence[np.ndarray], other: Record, their_points: Sequence[np.ndarray], way: Way
) -> Iterator[Sighting]:
    for kind in {defect["kind"] for defect in photo["defects"]}:
        neighbours = neighbours_of_kind(other["defects"], their_points, kind)
        for number, (defect, own) in enumerate(zip(photo["defects"], points, strict=True)):
            if defect["kind"] == kind:
                moved = mapped(way.homography, own)
                found = neighbours.at(moved, reach_in(other) + half_width(defect))
                # The closer view sees a point better, and of two alike, the one that has it nearer its middle.
                margin = inset(other, moved) * zoom_at(way.homography, own) - inset(photo, own)
                yield Sighting(number, found, (found >= 0) & (margin > (-0.01 if way.wins_ties else 0.01)))


def own_shares(points: Sequence[np.ndarray], sightings: Iterable[Sighting]) -> list[float]:
    """Of each finding, the part that no other photo sees better."""
    yielded = [np.zeros(len(own), bool) for own in points]
    for sighting in sightings:
        yielded[sighting.number] |= sighting.is_seen_better
    return [rounded(1 - float(own.mean())) for own in yielded]


def whole_length(sightings: Iterable[Record]) -> float | None:
    """Of one defect, in millimetres."""
    lengths = [one["own_share"] * one["length_mm"] for one in sightings if one["length_mm"]]
    return rounded(sum(lengths)) if lengths else None


def _link(photos: Sequence[Record], pairs: Pairs, points_in: PointsIn) -> None:
    same = DisjointSet((place, number) for place, photo in enumerate(photos) for number in range(len(photo["defects"])))
    shares = {}
    for here, ways in sorted(ways_between(pairs).items()):
        seen: list[Sighting] = []
        for there, way in ways.items():
            own = list(sightings_in(photos[here], points_in(here), photos[there], points_in(there), way))
            for number, found, _ in own:
                for index in np.flatnonzero(np.bincount(found + 1)[1:] >= min(LEAST_SHARED_POINTS, len(found) / 2)):
                    same.merge((here, number), (there, int(index)))
            seen += own
        shares[here] = own_shares(points_in(here), seen)

    groups = [sorted(group) for group in same.subsets()]
    groups.sort(
        key=lambda group: max(badness(photos[place]["defects"][number]) for place, number in group), reverse=True
    )
    for shared_number, group in enumerate(groups, 1):
        sightings = [photos[place]["defects"][number] for place, number in group]
        for (place, number), defect in zip(group, sightings, strict=True):
            defect.update(defect=shared_number, own_share=shares[place][number] if place in shares else 1.0)
        best = max(sightings, key=lambda defect: defect["own_share"] * defect["area_px"])
        length = whole_length(sightings)
        for defect in sightings:
            defect.update(best_view=defect is best, whole_length_mm=length)
