"""Segments every photo of a folder into ``masks/`` and ``overlays/``, which mirror its tree."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.images import find_images, output_names, read_photo, task_path, write_maps, write_picture
from mmseg_shm.layers import Layer
from mmseg_shm.pictures import Maps, task_picture
from mmseg_shm.progress import track

# Marks an output folder as ours: a later run may replace its files, and never takes them for photos.
MARKER = ".mmseg-shm-inspection"


class Model(Protocol):
    layers: list[Layer]

    def __call__(self, photo: np.ndarray) -> Maps: ...


class Photo(NamedTuple):
    name: str
    path: Path


def list_photos(photos: Path, out: Path) -> list[Photo]:
    """The photos to inspect, once it is sure that writing to ``out`` destroys nothing of the user's."""
    if not photos.exists():
        raise InputError(f"There is no photo or folder {photos}. Check the path.")
    for results in (out / "masks", out / "overlays"):
        if photos.resolve() == out.resolve() or photos.resolve().is_relative_to(results.resolve()):
            raise InputError(f"The results would be written among the photos in {photos}. Choose another --out.")
        if results.exists() and not (out / MARKER).exists():
            raise InputError(f"{results} exists and is not from an inspection. Choose another --out.")
    paths = [photos] if photos.is_file() else find_images(photos, [out])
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
        maps = model(photo)
        write_maps(out / "masks", name, model.layers, maps)
        for task, values in maps.items():
            picture = task_picture(photo, model.layers, task, values)
            write_picture(task_path(out / "overlays", maps, task, f"{name}.jpg"), picture)
    return failures
