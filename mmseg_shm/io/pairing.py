"""Finds the files that belong to each photo."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.io.files import read_lines
from mmseg_shm.io.images import IMAGE_SUFFIXES, find_files, find_images, output_names, shown_size
from mmseg_shm.io.labels.coco import read_coco
from mmseg_shm.io.labels.drawings import Drawing
from mmseg_shm.io.labels.files import LabelSource
from mmseg_shm.io.labels.labelme import is_labelme

MASK_ENDINGS = tuple(
    joint + word for word in ("lab", "label", "labels", "mask", "gt", "seg", "segmentation") for joint in "_-."
)
# What a photo with no label file is: a mistake, not labelled yet, or one in which there was nothing to draw.
UNLABELLED_CHOICES = ("error", "skip", "background")


class Folders(NamedTuple):
    """``labels`` may be a COCO file. ``listed`` is a text file with the names of the photos to use."""

    images: Path
    labels: Path
    depth: Path | None = None
    listed: Path | None = None


class Pair(NamedTuple):
    name: str
    photo: Path
    labels: LabelSource
    depth: Path | None


def _key(path: PurePath) -> str:
    # macOS and Windows spell accents differently in file names.
    return unicodedata.normalize("NFC", path.as_posix()).casefold()


def _stem_key(path: PurePath) -> str:
    return _key(path.parent / path.stem)


class NameIndex[Entry]:
    """Finds what has a photo's relative path, with any suffix, in any letter case, and with any of ``endings``."""

    def __init__(self, entries: Iterable[tuple[PurePath, Entry]], origin: Path, endings: Sequence[str] = ()) -> None:
        self.origin, self.endings = origin, ("", *endings)
        self.by_key: dict[str, list[tuple[PurePath, Entry]]] = {}
        for path, entry in entries:
            self.by_key.setdefault(_stem_key(path), []).append((path, entry))

    def find(self, photo: PurePath) -> Entry | None:
        keys = (_key(photo), *(_stem_key(photo) + ending for ending in self.endings))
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
                for key in (_key(PurePath(*parts[start:])), _stem_key(PurePath(*parts[start:]))):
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


def depth_index(folder: Path, skip: Sequence[Path] = ()) -> NameIndex[Path]:
    paths = find_images(folder, skip, (*IMAGE_SUFFIXES, ".npy"))
    return NameIndex(((path.relative_to(folder), path) for path in paths), folder, ("_depth", "-depth"))


def without_masks(paths: Sequence[Path]) -> list[Path]:
    """The photos of a folder that also holds their masks, as ``x.png`` beside ``x_lab.png``."""
    masks = {_stem_key(path) + ending for path in paths for ending in MASK_ENDINGS}
    return [path for path in paths if _stem_key(path) not in masks]


def find_labels(
    labels: Path, photos: Sequence[Path], root: Path, skip: Sequence[Path] = ()
) -> list[LabelSource | None]:
    """For each of the ``photos`` below ``root``: its LabelMe file, its mask, or its part of a COCO file."""
    names = [photo.relative_to(root) for photo in photos]
    if labels.is_file():
        return _from_coco(labels, names)
    own = {photo.resolve() for photo in photos} if labels.resolve() == root.resolve() else set()
    files = [
        path for path in find_files(labels, skip, (*IMAGE_SUFFIXES, ".json")) if not own or path.resolve() not in own
    ]
    documents = [path for path in files if path.suffix.lower() == ".json"]

    def paired(paths: Iterable[Path]) -> list[LabelSource | None]:
        entries = ((path.relative_to(labels), LabelSource(path)) for path in paths)
        return list(map(NameIndex(entries, labels, MASK_ENDINGS).find, names))

    drawn = paired(documents)
    if (first := next(filter(None, drawn), None)) and is_labelme(first.path):
        return drawn
    masks = paired(path for path in files if path.suffix.lower() != ".json")
    if any(masks) or not documents:
        return masks
    if any(drawn):
        return drawn
    if len(documents) > 1:
        raise InputError(
            f"No file in {labels} has the name of a photo in {root}. Rename them, or give the path of a COCO file."
        )
    return _from_coco(documents[0], names)


def _from_coco(path: Path, names: Sequence[Path]) -> list[LabelSource | None]:
    """Tools list photos by their path below any folder, or by their bare name."""
    images = [(PurePath(name), LabelSource(path, drawing)) for name, drawing in read_coco(path)]
    by_path = NameIndex(images, path)
    by_name = NameIndex(((PurePath(name.name), source) for name, source in images), path)
    exact = list(map(by_path.find, names))
    return exact if any(exact) else [by_name.find(PurePath(name.name)) for name in names]


def pair_files(folders: Folders, unlabelled: str = "error") -> tuple[list[Pair], list[Path]]:
    """The photos with their files, and the photos that were skipped for having no labels. Depth may be missing."""
    check_choice("unlabelled", unlabelled, UNLABELLED_CHOICES)
    images, labels, depth, listed = folders
    given = [folder for folder in (images, labels, depth) if folder]
    if depth and depth.resolve() in (images.resolve(), labels.resolve()):
        raise InputError(f"{depth} is given twice. Keep the depth maps in a folder of their own.")
    photos = find_images(images, given)
    if images.resolve() == labels.resolve():
        photos = without_masks(photos)
    if listed:
        photos = _listed(photos, images, listed)
    sources = find_labels(labels, photos, images, given)
    _check_distinct(photos, sources)
    skipped = [photo for photo, source in zip(photos, sources, strict=True) if not source]
    if len(skipped) == len(photos):
        raise InputError(
            f"No photo in {images} has labels of its name in {labels}, such as {skipped[0].name}. "
            "A mask is named like x.png or x_mask.png, and a LabelMe file like x.json."
        )
    if skipped and unlabelled == "error":
        raise InputError(
            f"{len(skipped)} of {len(photos)} photos have no mask or labels in {labels}, such as {skipped[0]}. Add "
            "them, or say what these photos are: --unlabelled skip, or --unlabelled background if they show nothing."
        )
    if unlabelled == "background":
        sources = [source or _blank(photo) for photo, source in zip(photos, sources, strict=True)]
        skipped = []

    index = depth_index(depth, given) if depth else NameIndex((), images)
    found = zip(output_names(photos, images), photos, sources, strict=True)
    pairs = [
        Pair(name, photo, source, index.find(photo.relative_to(images))) for name, photo, source in found if source
    ]
    if depth and not any(pair.depth for pair in pairs):
        raise InputError(f"No file in {depth} has the name of a photo in {images}. Rename them.")
    return pairs, skipped


def _blank(photo: Path) -> LabelSource:
    return LabelSource(photo, Drawing(photo, shown_size(photo), ()))


def _listed(photos: Sequence[Path], root: Path, listed: Path) -> list[Path]:
    names, chosen = PhotoNames(photos, root), {}
    for name in read_lines(listed):
        if (photo := names.find(name, listed)) is None:
            raise InputError(f"{listed} names {name[:80]!r}, which is no photo in {root}. Mend or delete the line.")
        chosen[photo] = True
    if not chosen:
        raise InputError(f"{listed} names no photo. Add some, or delete the file.")
    return list(chosen)


def _check_distinct(photos: Sequence[Path], sources: Sequence[LabelSource | None]) -> None:
    owners: dict[int, Path] = {}
    for photo, source in zip(photos, sources, strict=True):
        if source and (owner := owners.setdefault(id(source), photo)) != photo:
            raise InputError(f"{owner} and {photo} have the same name, so they cannot be paired. Rename one.")
