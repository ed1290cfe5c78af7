"""Which name in a folder or a list stands for which photo."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from urllib.parse import unquote

from mmseg_shm.errors import InputError

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's.


def _key(path: PurePath) -> str:
    # macOS and Windows spell accents differently in file names.
    return unicodedata.normalize("NFC", path.as_posix()).casefold()


def stem_key(path: PurePath) -> str:
    return _key(path.parent / path.stem)


class NameIndex[Entry]:
    """Finds what has a photo's relative path, with any suffix, in any letter case, and with any of ``endings``."""

    def __init__(self, entries: Iterable[tuple[PurePath, Entry]], origin: Path, endings: Sequence[str] = ()) -> None:
        self.origin, self.endings = origin, ("", *endings)
        self.by_key: dict[str, list[tuple[PurePath, Entry]]] = {}
        for path, entry in entries:
            self.by_key.setdefault(stem_key(path), []).append((path, entry))

    def find(self, photo: PurePath) -> Entry | None:
        keys = (_key(photo), *(stem_key(photo) + ending for ending in self.endings))
        found = [entry for key in dict.fromkeys(keys) for entry in self.by_key.get(key, ())]
        if self.endings == ("",):  # Names in a list keep the photo's suffix, which tells a.jpg from a.png.
            found = [entry for entry in found if entry[0] == photo] or found
        if len(found) > 1:
            raise InputError(f"In {self.origin}, both {found[0][0]} and {found[1][0]} fit {photo}. Keep one.")
        return found[0][1] if found else None


class PhotoNames:
    """Finds the photo that a list means: by its path below any folder, with or without its suffix, in any case."""

    def __init__(self, photos: Iterable[Path], root: Path) -> None:
        self.whole: dict[str, set[Path]] = {}
        self.endings: dict[str, set[Path]] = {}
        for photo in photos:
            parts = photo.relative_to(root).parts
            for start in range(len(parts)):
                for key in (_key(PurePath(*parts[start:])), stem_key(PurePath(*parts[start:]))):
                    (self.endings if start else self.whole).setdefault(key, set()).add(photo)

    def find(self, name: str, place: object) -> Path | None:
        parts = PurePath(name.replace("\\", "/")).parts
        keys = [_key(PurePath(*parts[start:])) for start in range(len(parts))]
        found = next(filter(None, [*map(self.whole.get, keys), *map(self.endings.get, keys[:1])]), set())
        if len(found) > 1:
            raise InputError(
                f"{place}: {name} fits {' and '.join(map(str, sorted(found)[:2]))}. Give its folder and suffix."
            )
        return next(iter(found), None)


def places_in_list(names: Sequence[PurePath], origin: Path, photos: Sequence[Path], root: Path) -> list[int | None]:
    """Each photo's place among the ``names``. Tools list it by its path below any folder, its name, or its upload's."""
    places = _by_longest_ending(names, origin, photos, root)
    for spelt in (lambda path: PurePath(path.name), _before_upload):
        if all(place is None for place in places):
            index = NameIndex(((spelt(name), place) for place, name in enumerate(names)), origin)
            places = [index.find(spelt(photo)) for photo in photos]
    return places


def _by_longest_ending(names: Sequence[PurePath], origin: Path, photos: Sequence[Path], root: Path) -> list[int | None]:
    """The ending must be all of the listed name, or all of the photo's path below the root."""
    places: list[int | None] = [None] * len(photos)
    for length in range(max((len(name.parts) for name in names), default=0), 0, -1):
        taken = set(places)
        free = [(name, place) for place, name in enumerate(names) if place not in taken and len(name.parts) >= length]
        by_whole = NameIndex(((name, place) for name, place in free if len(name.parts) == length), origin)
        by_ending = NameIndex(((PurePath(*name.parts[-length:]), place) for name, place in free), origin)
        for number, photo in enumerate(photos):
            if places[number] is None:
                ending = PurePath(*photo.absolute().parts[-length:])
                places[number] = by_whole.find(ending)
                if places[number] is None and length >= len(photo.relative_to(root).parts):
                    places[number] = by_ending.find(ending)
    return places


def _before_upload(path: PurePath) -> PurePath:
    """An upload gets a prefix, and loses its spaces and brackets."""
    return PurePath(re.sub(r"[^-\w.]", "", UPLOAD_PREFIX.sub("", unquote(path.name)).replace(" ", "_")))
