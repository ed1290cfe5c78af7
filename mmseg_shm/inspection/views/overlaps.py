"""One defect, once: links its sightings in overlapping photos, and gives each part of it to the best of them."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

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

    overlaps = [pair for pair in pairs if photos[pair[0]]["window"] or _findings_agree(photos, *pair, points_in)]
    _link(photos, overlaps, points_in)
    linked = {place for one, other, _ in overlaps for place in (one, other)}
    orthophotos = {photo["file"] for photo in photos if photo["window"]}
    for place, photo in enumerate(photos):  # The windows of a lone orthophoto all have their place.
        if len(photos) == 1 or (photo["window"] and len(orthophotos) == 1):
            linked.add(place)
    return {
        "fingerprint": fingerprint,
        "pairs": pairs,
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


def _link(photos: Sequence[Record], pairs: Pairs, points_in: PointsIn) -> None:
    same = DisjointSet((place, number) for place, photo in enumerate(photos) for number in range(len(photo["defects"])))
    yielded: dict[tuple[int, int], np.ndarray] = {}
    for one, other, matrix in pairs:
        for here, there, homography in ((one, other, np.array(matrix)), (other, one, np.linalg.inv(matrix))):
            for kind in {defect["kind"] for defect in photos[here]["defects"]}:
                theirs = [number for number, defect in enumerate(photos[there]["defects"]) if defect["kind"] == kind]
                neighbours = Neighbours([points_in(there)[number] for number in theirs])
                for number, (defect, points) in enumerate(zip(photos[here]["defects"], points_in(here), strict=True)):
                    if defect["kind"] != kind:
                        continue
                    moved, zoom = mapped(homography, points), zoom_at(homography, points)
                    found = neighbours.at(moved, reach_in(photos[there]) + half_width(defect))
                    for index, count in enumerate(np.bincount(found + 1)[1:]):
                        if count >= min(LEAST_SHARED_POINTS, len(points) / 2):
                            same.merge((here, number), (there, theirs[index]))
                    # The closer view sees a point better, and of two alike, the one that has it nearer its middle.
                    margin = inset(photos[there], moved) * zoom - inset(photos[here], points)
                    is_better = (found >= 0) & ((margin > 0.01) | ((margin > -0.01) & (there < here)))
                    yielded[here, number] = yielded.get((here, number), False) | is_better

    groups = [sorted(group) for group in same.subsets()]
    groups.sort(
        key=lambda group: max(badness(photos[place]["defects"][number]) for place, number in group), reverse=True
    )
    for shared_number, group in enumerate(groups, 1):
        sightings = [photos[place]["defects"][number] for place, number in group]
        for key, defect in zip(group, sightings, strict=True):
            defect.update(defect=shared_number, own_share=rounded(1 - float(np.mean(yielded.get(key, False)))))
        best = max(sightings, key=lambda defect: defect["own_share"] * defect["area_px"])
        lengths = [defect["own_share"] * defect["length_mm"] for defect in sightings if defect["length_mm"]]
        for defect in sightings:
            defect.update(best_view=defect is best, whole_length_mm=rounded(sum(lengths)) if lengths else None)
