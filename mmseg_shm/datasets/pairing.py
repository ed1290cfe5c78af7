"""Finds the files that belong to each photo."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mmseg_shm.errors import InputError
from mmseg_shm.images import IMAGE_SUFFIXES, find_images, output_names


class Folders(NamedTuple):
    images: Path
    labels: Path
    depth: Path | None = None


class Pair(NamedTuple):
    name: str
    photo: Path
    mask: Path
    depth: Path | None


def pair_files(folders: Folders) -> list[Pair]:
    """A mask or depth map has its photo's path below its own folder, with any suffix and in any letter case.

    Every photo needs a mask. Depth may be missing for some.
    """
    given = [folder for folder in folders if folder]
    if len({folder.resolve() for folder in given}) < len(given):
        raise InputError(f"{folders.labels} is given twice. Keep photos, masks and depth in folders of their own.")
    photos = _by_key(folders.images, given)
    masks = _by_key(folders.labels, given)
    depths = _by_key(folders.depth, given, (*IMAGE_SUFFIXES, ".npy")) if folders.depth else {}
    if unpaired := [photo for key, photo in photos.items() if key not in masks]:
        raise InputError(
            f"{len(unpaired)} of {len(photos)} photos have no mask of the same name in {folders.labels}, such as "
            f"{unpaired[0]}. Add or rename the masks, or move those photos away."
        )
    if folders.depth and not depths.keys() & photos.keys():
        raise InputError(f"No file in {folders.depth} has the name of a photo in {folders.images}. Rename them.")
    names = output_names(list(photos.values()), folders.images)
    return [Pair(name, photos[key], masks[key], depths.get(key)) for name, key in zip(names, photos, strict=True)]


def _by_key(root: Path, others: Sequence[Path], suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> dict[str, Path]:
    by_key: dict[str, Path] = {}
    for path in find_images(root, others, suffixes):
        # macOS and Windows spell accents differently in file names.
        key = unicodedata.normalize("NFC", path.relative_to(root).with_suffix("").as_posix()).casefold()
        if by_key.setdefault(key, path) != path:
            raise InputError(f"{by_key[key]} and {path} have the same name, so they cannot be paired. Rename one.")
    return by_key
