"""Label and depth maps: where their files lie, how they are written, and whether they fit their photo."""

import io
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import write_bytes
from mmseg_shm.layers import DEPTH, UNLABELLED, Colour, Layer

UNLABELLED_COLOUR = (255, 255, 255)

# Each layer's class indices by its name, and metres under DEPTH.
Maps = Mapping[str, np.ndarray]


def write_image(path: Path, image: Image.Image, **options: Any) -> None:
    """Pillow writes past Python's files, and may not notice a full disk."""
    image.save(packed := io.BytesIO(), Image.registered_extensions()[path.suffix], **options)
    write_bytes(path, packed.getbuffer())


def write_mask(path: Path, classes: np.ndarray, palette: Sequence[Colour]) -> None:
    """A palette PNG: programs read the class indices, and people see the colours."""
    image = Image.fromarray(classes.astype(np.uint8, copy=False))
    image.putpalette(colour_table(palette).tobytes())
    write_image(path, image, compress_level=1)


def write_depth(path: Path, metres: np.ndarray) -> None:
    """A float TIFF, which holds any distance; 16-bit millimetres would wrap at 65 m."""
    write_image(path, Image.fromarray(metres.astype(np.float32, copy=False)))


def task_path(root: Path, tasks: Collection[str], task: str, name: str) -> Path:
    """``root/name``, or ``root/task/name`` if there are several tasks."""
    return root / task / name if len(tasks) > 1 else root / name


def map_path(root: Path, tasks: Collection[str], task: str, name: str) -> Path:
    return task_path(root, tasks, task, f"{name}.tif" if task == DEPTH else f"{name}.png")


def write_maps(root: Path, name: str, layers: Sequence[Layer], maps: Maps) -> None:
    """Write each layer's mask and the depth, if ``maps`` has it, to their ``map_path``."""
    for layer in layers:
        write_mask(map_path(root, maps, layer.name, name), maps[layer.name], layer.palette)
    if DEPTH in maps:
        write_depth(map_path(root, maps, DEPTH, name), maps[DEPTH])


def colour_table(palette: Sequence[Colour]) -> np.ndarray:
    """(256, 3) RGB for every possible label value."""
    table = np.zeros((256, 3), np.uint8)
    table[: len(palette)] = palette
    table[UNLABELLED] = UNLABELLED_COLOUR
    return table


def value_counts(labels: np.ndarray) -> np.ndarray:
    """(256,) exact counts of an 8-bit map. OpenCV counts in float32, and NumPy first copies to 64 bits."""
    return np.array(Image.fromarray(np.ascontiguousarray(labels, np.uint8)).histogram(), np.int64)


def check_same_aspect(label: Path, label_size: Sequence[int], photo_size: Sequence[int], photo: object) -> None:
    """A label may be a scaled copy of its photo, up to the rounding of its sides. Sizes are (height, width)."""
    (height, width), (photo_height, photo_width) = label_size, photo_size
    rounding = (max(height, photo_height) + max(width, photo_width)) / 2
    if abs(height * photo_width - width * photo_height) > rounding:
        raise InputError(
            f"{label} is {width}x{height}, but its photo is {photo_width}x{photo_height} as viewers show it "
            f"({photo}). A label may be scaled, but not cropped or turned. Export it again."
        )
