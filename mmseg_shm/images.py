"""Finding, reading, resizing and writing image files. Arrays of photos are BGR, as in mmseg."""

import os
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from mmseg_shm.errors import InputError
from mmseg_shm.files import atomic_path
from mmseg_shm.layers import DEPTH, UNLABELLED, Colour, Layer

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
MAX_MEGAPIXELS = 300
UNLABELLED_COLOUR = (255, 255, 255)


class _WithoutPillowsLimit:
    """Lifts Pillow's global limit while any of our threads has an image open. Aerial photos are above it."""

    def __init__(self) -> None:
        self.lock, self.open_images = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.open_images:
                self.programs_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            self.open_images += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.open_images -= 1
            if not self.open_images:
                Image.MAX_IMAGE_PIXELS = self.programs_limit


_without_pillows_limit = _WithoutPillowsLimit()


def find_images(folder: Path, skip: Sequence[Path] = (), suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> list[Path]:
    if found := find_files(folder, skip, suffixes):
        return found
    raise InputError(f"{folder} holds no image. Images end in {', '.join(suffixes)}.")


def find_files(folder: Path, skip: Sequence[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """Files at any depth, in the same order on every machine, but none that is hidden or in a folder to ``skip``."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Check the path.")
    found: list[Path] = []
    visited = {path.resolve() for path in skip}
    for parent, folders, files in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [name for name in folders if _is_visible(name) and Path(parent, name).resolve() not in visited]
        found += (Path(parent, name) for name in files if _is_visible(name) and name.lower().endswith(suffixes))
    return sorted(found, key=lambda path: path.parts)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def output_names(paths: Sequence[Path], root: Path) -> list[str]:
    """Each path below ``root`` without its suffix, unless the suffix alone tells two of them apart."""
    relative = [path.relative_to(root) for path in paths]
    stems = [path.with_suffix("").as_posix() for path in relative]
    uses = Counter(stem.casefold() for stem in stems)
    return [stem if uses[stem.casefold()] == 1 else path.as_posix() for stem, path in zip(stems, relative, strict=True)]


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open with Pillow. A file that is missing, too large or fails to decode in the block is named."""
    try:
        with _without_pillows_limit, Image.open(path) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 10**6:
                raise InputError(f"{path} has more than {MAX_MEGAPIXELS} megapixels. Cut it into parts.")
            yield image
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. Restore it or check the path.") from error
    except (OSError, SyntaxError) as error:
        cause = "it is not an image" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{path} cannot be read: {cause}. Replace or remove the file.") from error


def shown_size(path: Path) -> tuple[int, int]:
    """(height, width) after the EXIF rotation, from the file's header."""
    with open_image(path) as image:
        # Pillow has already turned a TIFF's size, and would decode a whole PNG to look for a tag.
        tagged = image.format != "TIFF" and "exif" in image.info
        on_its_side = tagged and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return image.size if on_its_side else (image.height, image.width)


def read_photo(path: Path) -> np.ndarray:
    """(height, width, 3) 8-bit BGR, turned as its EXIF tag says: what ``LoadImageFromFile`` gives training."""
    with open_image(path):
        photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
        if photo is None:
            raise OSError("it is damaged or cut short")
    return photo


def write_picture(path: Path, picture: np.ndarray) -> None:
    with atomic_path(path) as scratch:
        cv2.imencode(path.suffix, picture)[1].tofile(scratch)


def write_mask(path: Path, classes: np.ndarray, palette: Sequence[Colour]) -> None:
    """A palette PNG: programs read the class indices, and people see the colours."""
    image = Image.fromarray(classes.astype(np.uint8, copy=False))
    image.putpalette(colour_table(palette).tobytes())
    with atomic_path(path) as scratch:
        image.save(scratch, compress_level=1)


def write_depth(path: Path, metres: np.ndarray) -> None:
    """A float TIFF, which holds any distance; 16-bit millimetres would wrap at 65 m."""
    with atomic_path(path) as scratch:
        Image.fromarray(metres.astype(np.float32, copy=False)).save(scratch)


def task_path(root: Path, tasks: Collection[str], task: str, name: str) -> Path:
    """``root/name``, or ``root/task/name`` if there are several tasks."""
    return root / task / name if len(tasks) > 1 else root / name


def map_path(root: Path, tasks: Collection[str], task: str, name: str) -> Path:
    return task_path(root, tasks, task, f"{name}.tif" if task == DEPTH else f"{name}.png")


def write_maps(root: Path, name: str, layers: Sequence[Layer], maps: Mapping[str, np.ndarray]) -> None:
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


def scaled_size(picture: np.ndarray, factor: float) -> list[int]:
    return [max(1, round(length * factor)) for length in picture.shape[:2]]


def resize_photo(photo: np.ndarray, size: Sequence[int]) -> np.ndarray:
    # Bilinear sampling skips pixels below half size, and thin cracks with them.
    interpolation = cv2.INTER_AREA if size[0] * 2 < len(photo) else cv2.INTER_LINEAR
    return cv2.resize(photo, (size[1], size[0]), interpolation=interpolation)


def shrink(photo: np.ndarray, longest_side: int) -> np.ndarray:
    factor = longest_side / max(photo.shape[:2])
    return resize_photo(photo, scaled_size(photo, factor)) if factor < 1 else photo


def resize_labels(labels: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """To (height, width) by pixel centres. OpenCV's plain "nearest" shifts labels by up to a pixel."""
    if labels.shape == tuple(size):
        return labels
    return cv2.resize(labels, (size[1], size[0]), interpolation=cv2.INTER_NEAREST_EXACT)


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
