"""Segments every photo of a folder into ``masks/`` and ``overlays/``, which mirror its tree."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.images import find_images, output_names, read_photo, write_mask, write_picture
from mmseg_shm.layers import Layer
from mmseg_shm.pictures import overlay, with_legend
from mmseg_shm.progress import track

# Marks an output folder as ours: a later run may replace its files, and never takes them for photos.
MARKER = ".mmseg-shm-inspection"


class Model(Protocol):
    layers: list[Layer]

    def __call__(self, photo: np.ndarray) -> Sequence[np.ndarray]: ...


class Photo(NamedTuple):
    name: str
    path: Path


def list_photos(photos: Path, out: Path) -> list[Photo]:
    """The photos to inspect, once it is sure that writing to ``out`` destroys nothing of the user's."""
    if not photos.exists():
        raise InputError(f"There is no photo or folder {photos}. Check the path.")
    if photos.resolve().is_relative_to(out.resolve()):
        for folder in ("masks", "overlays"):
            if photos.resolve() == out.resolve() or photos.resolve().is_relative_to((out / folder).resolve()):
                raise InputError(f"The results would be written among the photos in {photos}. Choose another --out.")
    if not (out / MARKER).exists():
        for folder in (out / "masks", out / "overlays"):
            if folder.exists():
                raise InputError(f"{folder} exists and is not from an inspection. Choose another --out.")
    paths = [photos] if photos.is_file() else find_images(photos, skip=out)
    root = photos.parent if photos.is_file() else photos
    return list(map(Photo, output_names(paths, root), paths))


def inspect_photos(photos: Sequence[Photo], model: Model, out: Path) -> list[str]:
    """Returns a message for each photo that could not be read; the others are done all the same."""
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()
    failures = []
    for name, path in track(photos, "Inspecting"):
        try:
            photo = read_photo(path)
        except InputError as error:
            failures.append(str(error))
            continue
        for layer, classes in zip(model.layers, model(photo), strict=True):
            folder = layer.name if len(model.layers) > 1 else ""
            write_mask(out / "masks" / folder / f"{name}.png", classes, layer.palette)
            write_picture(out / "overlays" / folder / f"{name}.jpg", with_legend(overlay(photo, classes, layer), layer))
    return failures
