"""Finding, reading and writing photos. Arrays of photos are BGR, as in mmseg."""

import hashlib
import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.TiffImagePlugin import (
    BITSPERSAMPLE,
    FILLORDER,
    JPEGTABLES,
    PLANAR_CONFIGURATION,
    SAMPLESPERPIXEL,
    STRIPBYTECOUNTS,
    STRIPOFFSETS,
    TILEBYTECOUNTS,
    TILEOFFSETS,
    TiffImageFile,
)

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import write_bytes
from mmseg_shm.io.integrity import check_jpeg, check_tiff_pieces

HEIF_SUFFIXES = (".heic", ".heif", ".hif")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", *HEIF_SUFFIXES)
MAX_MEGAPIXELS = 300
JPEG_START = b"\xff\xd8\xff"
SENSOR_BITS = (10, 12, 14, 16)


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
        with _without_pillows_limit, _opened(path) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 10**6:
                raise InputError(f"{path} has more than {MAX_MEGAPIXELS} megapixels. Cut it into parts.")
            yield image
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. Restore it or check the path.") from error
    except (EOFError, OSError, SyntaxError, ValueError) as error:
        cause = "it is not an image" if isinstance(error, UnidentifiedImageError) else str(error).strip()
        raise InputError(f"{path} cannot be read: {cause}. Replace or remove the file.") from error


def _opened(path: Path) -> Image.Image:
    try:
        return Image.open(path)
    except UnidentifiedImageError:
        if path.suffix.lower() not in HEIF_SUFFIXES:
            raise
    from pillow_heif import HeifImageFile  # Registering it would change Pillow for the whole program.

    return HeifImageFile(path)


def shown_size(path: Path) -> tuple[int, int]:
    """(height, width) after the EXIF rotation, from the file's header."""
    with open_image(path) as image:
        # Pillow has already turned a TIFF's size, and would decode a whole PNG to look for a tag.
        tagged = image.format != "TIFF" and "exif" in image.info
        on_its_side = tagged and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return image.size if on_its_side else (image.height, image.width)


def read_photo(path: Path) -> np.ndarray:
    """(height, width, 3) 8-bit BGR, turned as its EXIF tag says."""
    with open_image(path) as image:
        is_deep_tiff = isinstance(image, TiffImageFile) and _check_tiff(image, path) > 8
        if image.format in ("HEIF", "TIFF") and not is_deep_tiff:
            return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
        content = path.read_bytes()
        if content.startswith(JPEG_START):
            check_jpeg(content)
        if (image.format, image.mode) == ("PNG", "RGB") and "exif" not in image.info:
            photo = _decode_plain_png(content)
        else:
            photo = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        if photo is None:
            raise OSError("it is damaged or cut short")
        return to_8_bits(photo, photo[::2, ::2])


def _decode_plain_png(content: bytes) -> np.ndarray | None:
    """In half of OpenCV's time. Both papers' photos are such files, and decoding is most of loading a sample."""
    try:
        pixels = imagecodecs.png_decode(content)
    except imagecodecs.PngError:
        return None
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR, dst=pixels)


def _check_tiff(image: TiffImageFile, path: Path) -> int:
    """Returns its bits in a channel. OpenCV, which keeps more than 8, notices no damage and garbles planes."""
    tags = image.tag_v2
    bits = int(np.max(tags.get(BITSPERSAMPLE, 1)))
    if bits > 8 and tags.get(SAMPLESPERPIXEL, 1) > 1 and tags.get(PLANAR_CONFIGURATION) == 2:
        raise OSError(f"it has {bits} bits in separate planes, and must be saved with interleaved pixels")
    if tags.get(FILLORDER, 1) == 1:  # Otherwise the bits of each byte are reversed.
        offsets = tags.get(TILEOFFSETS) or tags.get(STRIPOFFSETS, ())
        lengths = tags.get(TILEBYTECOUNTS) or tags.get(STRIPBYTECOUNTS, ())
        check_tiff_pieces(
            path, zip(offsets, lengths, strict=False), image.info["compression"], tags.get(JPEGTABLES, b"")
        )
    image.load()
    return bits


def to_8_bits(photo: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Cameras store 10 to 14 bits in a file of 16, which only a ``sample`` of all its values tells."""
    if photo.dtype == np.uint8:
        return photo
    if photo.dtype != np.uint16:
        raise OSError(f"its pixels are {photo.dtype}, and not of 8 to 16 bits")
    # Neither hot pixels nor a white stamp may darken the whole photo.
    brightest = np.quantile(sample * (sample < 2**16 - 1), 0.999)
    bits = next(bits for bits in (8, *SENSOR_BITS) if brightest < 2**bits)
    return (photo >> (bits - 8)).clip(max=255).astype(np.uint8)


def pixel_digest(photo: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(photo).data).hexdigest()[:32]


def write_picture(path: Path, picture: np.ndarray, *options: int) -> None:
    write_bytes(path, cv2.imencode(path.suffix, picture, options)[1].data)
