"""Orthophotos: TIFFs that say where on Earth their pixels are. They are read in windows, through Rasterio."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.io.images import to_8_bits
from mmseg_shm.io.integrity import check_tiff_pieces

MAX_GIGAPIXELS = 100
CACHE_MB = 128
EARTH_CENTRED, LONGITUDE_LATITUDE = "EPSG:4978", "EPSG:4326"


class Window(NamedTuple):
    left: int
    top: int
    width: int
    height: int


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import rasterio

    try:
        # Other drivers would follow a file that only looks like a TIFF to any address that it names.
        with rasterio.Env(GDAL_CACHEMAX=CACHE_MB), rasterio.open(path.resolve(), driver="GTiff") as raster:
            yield raster
    except (OSError, rasterio.errors.RasterioError) as error:
        raise InputError(f"{path} cannot be read: {error.__cause__ or error}. Export it again.") from error


def orthophoto_size(path: Path) -> tuple[int, int] | None:
    """(height, width), or None unless it is a GeoTIFF."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"), _opened(path) as raster:
            size, is_placed = raster.shape, raster.crs and not raster.transform.is_identity
    except InputError:
        return None  # Reading it as a photo names the fault.
    if is_placed and size[0] * size[1] > MAX_GIGAPIXELS * 10**9:
        raise InputError(f"{path} has more than {MAX_GIGAPIXELS} gigapixels. Cut it into parts.")
    return size if is_placed else None


def read_window(path: Path, window: Window) -> np.ndarray:
    """8-bit BGR. What the file marks as empty is black."""
    with _opened(path) as raster:
        compression = raster.profile.get("compress", "")
        tables = bytes.fromhex(raster.get_tag_item("JPEGTABLES", "TIFF", bidx=1) or "")
        check_tiff_pieces(path, _pieces_in(raster, window), compression, tables)
        spans = (window.top, window.top + window.height), (window.left, window.left + window.width)
        bands = raster.read([3, 2, 1] if raster.count >= 3 else [1, 1, 1], window=spans)
        bands *= raster.read_masks(1, window=spans) > 0
        overview = bands if bands.dtype == np.uint8 else raster.read(out_shape=(raster.count, 512, 512))[:3]
        return to_8_bits(np.ascontiguousarray(bands.transpose(1, 2, 0)), overview)


def _pieces_in(raster: Any, window: Window) -> set[tuple[int, int]]:
    """Where the window's strips or tiles lie in the file. An empty one has no bytes."""
    height, width = raster.block_shapes[0]
    rows = range(window.top // height, math.ceil((window.top + window.height) / height))
    columns = range(window.left // width, math.ceil((window.left + window.width) / width))

    def fact(name: str, band: int, row: int, column: int) -> int:
        return int(raster.get_tag_item(f"BLOCK_{name}_{column}_{row}", "TIFF", bidx=band) or 0)

    return {(fact("OFFSET", *block), fact("SIZE", *block)) for block in product(raster.indexes, rows, columns)}


def millimetre_steps(path: Path, window: Window) -> np.ndarray:
    """(2, 2): on the ground, the step of one pixel to the right and of one down, as columns."""
    centre = np.array([window.width, window.height]) / 2
    with _opened(path) as raster:
        points = centre + np.array([(0, 0), (100, 0), (0, 100)])
        if raster.crs.is_geographic or raster.crs.is_projected:  # A map's own metre may be stretched, as Mercator's is.
            metres = _placed(raster, window, points, EARTH_CENTRED)
        else:  # A facade's own plane.
            metres = np.column_stack(raster.transform @ tuple(points.T)) * raster.crs.units_factor[1]
    return np.linalg.qr((metres[1:] - metres[0]).T * 1000 / 100)[1]


def longitudes_latitudes(path: Path, window: Window, points: np.ndarray) -> np.ndarray | None:
    """Of (count, 2) pixels in the window. None if the file's plane is not tied to the Earth."""
    with _opened(path) as raster:
        is_on_earth = raster.crs.is_geographic or raster.crs.is_projected
        return _placed(raster, window, points, LONGITUDE_LATITUDE)[:, :2] if is_on_earth else None


def _placed(raster: Any, window: Window, points: np.ndarray, system: str) -> np.ndarray:
    from rasterio.warp import transform

    x, y = raster.transform @ tuple((points + np.add(window[:2], 0.5)).T)
    return np.column_stack(transform(raster.crs, system, x, y, np.zeros(len(x))))
