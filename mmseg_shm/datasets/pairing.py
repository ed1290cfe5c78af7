"""Finds each photo's mask."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

from mmseg_shm.errors import InputError
from mmseg_shm.images import find_images, output_names


class Pair(NamedTuple):
    name: str
    photo: Path
    mask: Path


def pair_with_masks(images: Path, labels: Path) -> list[Pair]:
    """A mask has its photo's path below its own folder, with any image suffix and in any letter case."""
    if images.resolve() == labels.resolve():
        raise InputError(f"{images} is given for both photos and masks. Move the masks to a folder of their own.")
    photos = find_images(images, skip=labels)
    photo_by_key, mask_by_key = _by_key(photos, images), _by_key(find_images(labels, skip=images), labels)
    if unpaired := [photo for key, photo in photo_by_key.items() if key not in mask_by_key]:
        raise InputError(
            f"{len(unpaired)} of {len(photos)} photos have no mask of the same name in {labels}, such as "
            f"{unpaired[0]}. Add or rename the masks, or move those photos away."
        )
    names = output_names(photos, images)
    return [Pair(name, photo, mask_by_key[key]) for name, (key, photo) in zip(names, photo_by_key.items(), strict=True)]


def _by_key(paths: list[Path], root: Path) -> dict[str, Path]:
    by_key: dict[str, Path] = {}
    for path in paths:
        # macOS and Windows spell accents differently in file names.
        key = unicodedata.normalize("NFC", path.relative_to(root).with_suffix("").as_posix()).casefold()
        if by_key.setdefault(key, path) != path:
            raise InputError(f"{by_key[key]} and {path} have the same name, so they cannot be paired. Rename one.")
    return by_key
