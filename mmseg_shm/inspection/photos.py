"""The photos of an inspection, and the files beside them that are not inspected."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.imaging.tiling import tile_spans
from mmseg_shm.io.geotiff import Window, orthophoto_size, read_window
from mmseg_shm.io.images import IMAGE_SUFFIXES, find_files, output_names, read_photo
from mmseg_shm.io.pairing import without_masks

UNREAD = {
    "3fr arw cr2 cr3 crw dng erf gpr iiq kdc mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f": "a raw photo",
    "avif exr gif insp j2k jfif jp2 jpe jxl mpo pgm pnm ppm psd tga": "a picture in a format that is not read",
    "3gp avi flv h264 hevc insv lrf lrv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ts webm wmv": "a video",
}
WHY_UNREAD = {f".{suffix}": why for suffixes, why in UNREAD.items() for suffix in suffixes.split()}
SAMPLED_BYTES = 1 << 17
WINDOW, OVERLAP = 4096, 256


class Photo(NamedTuple):
    """``name`` names its results, and ``shown`` is its path below the folder of photos.

    Each ``window`` of an orthophoto is a photo of its own.
    """

    name: str
    shown: str
    path: Path
    window: Window | None = None

    @property
    def key(self) -> str:
        return key_of(self.shown)

    @property
    def is_part(self) -> bool:
        return bool(self.window) and not self.shown.endswith(as_text(self.path.name))

    def read(self) -> np.ndarray:
        return read_window(self.path, self.window) if self.window else read_photo(self.path)

    def digest(self) -> str:
        """Tells photos apart by their size, start and end, whatever their names and dates."""
        try:
            with self.path.open("rb") as file:
                start, size = file.read(SAMPLED_BYTES), file.seek(0, os.SEEK_END)
                file.seek(max(0, size - SAMPLED_BYTES))
                return hashlib.sha256(start + file.read() + f"{size} {self.window}".encode()).hexdigest()[:32]
        except OSError:
            return ""  # Reading the photo names the fault.


class Listing(NamedTuple):
    photos: list[Photo]
    root: Path  # Below which they are named.
    skipped: list[str]  # Each file with the reason.


def key_of(shown: str) -> str:
    """Safe in any file name and URL."""
    return hashlib.sha256(shown.encode()).hexdigest()[:16]


def as_text(name: str) -> str:
    """A file's name that is not UTF-8 could not be written into a page or a spreadsheet."""
    return os.fsencode(name).decode(errors="backslashreplace")


def list_photos(given: Path, passed_over: Sequence[Path], beside_masks: bool = False) -> Listing:
    if not given.exists():
        raise InputError(f"There is no photo or folder {given}. Check the path.")
    paths, root = [given], given.parent
    if given.is_dir():
        paths, root = find_files(given, passed_over, (*IMAGE_SUFFIXES, *WHY_UNREAD)), given
    skipped = [
        f"{as_text(path.relative_to(root).as_posix())} is {why}. Export JPEG, PNG or TIFF from it."
        for path in paths
        if (why := WHY_UNREAD.get(path.suffix.lower()))
    ]
    paths = [path for path in paths if path.suffix.lower() not in WHY_UNREAD]
    if not paths:
        raise InputError(" ".join([f"{given} holds no image that ends in {', '.join(IMAGE_SUFFIXES)}.", *skipped[:1]]))
    paths = without_masks(paths) if beside_masks else paths

    photos = []
    for name, path in zip(output_names(paths, root), paths, strict=True):
        shown, windows = as_text(path.relative_to(root).as_posix()), _windows_of(path)
        if len(windows) > 1:
            places = ((f"x{window.left}-y{window.top}", window) for window in windows)
            photos += [Photo(f"{name}/{place}", f"{shown}/{place}", path, window) for place, window in places]
        else:
            photos.append(Photo(name, shown, path, *windows))
    return Listing(photos, root, skipped)


def _windows_of(path: Path) -> list[Window]:
    """None unless it is an orthophoto. A small one is one window."""
    if not (size := orthophoto_size(path)):
        return []
    rows, columns = (tile_spans(length, WINDOW, OVERLAP) for length in size)
    return [Window(x.start, y.start, x.stop - x.start, y.stop - y.start) for y in rows for x in columns]
