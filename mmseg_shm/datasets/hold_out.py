"""Chooses validation photos that a model cannot know from its training photos."""

import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from mmseg_shm.datasets.splits import seeded_rank
from mmseg_shm.imaging.likeness import Likeness, thumbnail
from mmseg_shm.io.camera import time_taken
from mmseg_shm.io.images import read_photo
from mmseg_shm.io.progress import map_on_all_cores

# Roboflow's hash, and the endings that scripts give to augmented copies.
COPY_ENDING = re.compile(
    r"(_[a-z]+\.rf\.[0-9a-f]+|([-_ ]+(aug|augmented|flip|flipped|[hv]flip|mirror|rot|rotated?|copy)[-_]?\d*)+)$", re.I
)
NEXT_FRAME_WITHIN = timedelta(seconds=5)


def original_of(photo: Path) -> Path:
    """The same for all augmented copies of a photo in one folder."""
    return photo.parent / COPY_ENDING.sub("", photo.stem).casefold()


def hold_out(photos: Sequence[Path], names: Sequence[str], share: float) -> tuple[list[int], bool]:
    """The places of the validation photos, and whether none of them is tied to a training photo."""
    wanted, chosen = min(max(1, round(share * len(photos))), len(photos) - 1), list[int]()
    groups = sorted(_groups(photos), key=lambda group: seeded_rank(0, names[group[0]]))
    for group in groups:
        if len(chosen) < wanted and len(chosen) + len(group) <= 2 * wanted and len(chosen) + len(group) < len(photos):
            chosen += group
    if chosen:
        return sorted(chosen), True
    smallest = min(groups, key=len)
    if len(smallest) <= len(photos) / 2:
        return sorted(smallest), True
    # Of one unbroken flight, its last stretch shares the least with the rest.
    last = {original_of(photos[place]) for place in smallest[-wanted:]}
    whole_copies = [place for place in smallest if original_of(photos[place]) in last]
    return sorted(whole_copies if len(whole_copies) < len(photos) else smallest[-wanted:]), False


def _groups(photos: Sequence[Path]) -> list[list[int]]:
    """Copies, near-duplicates and neighbouring frames, each group in the order of its names."""
    order = sorted(
        range(len(photos)), key=lambda place: re.sub(r"\d+", lambda run: run[0].zfill(20), str(photos[place]))
    )
    likeness = Likeness(map_on_all_cores(lambda path: thumbnail(read_photo(path)), photos, "Reading photos"))
    times, same, originals = list(map(time_taken, photos)), DisjointSet(order), dict[Path, int]()

    def are_neighbours(pair: tuple[int, int]) -> bool:
        first, second = (times[place] for place in pair)
        return bool(first and second and abs(first - second) <= NEXT_FRAME_WITHIN) or likeness.overlap(*pair)

    pairs = list(pairwise(order))
    for pair, is_tied in zip(pairs, map_on_all_cores(are_neighbours, pairs, "Finding frames"), strict=True):
        if is_tied:
            same.merge(*pair)
    for pair in likeness.copies(order, order):
        same.merge(*pair)
    groups: dict[int, list[int]] = {}
    for place in order:
        same.merge(place, originals.setdefault(original_of(photos[place]), place))
    for place in order:
        groups.setdefault(same[place], []).append(place)
    return list(groups.values())
