"""What a photo's EXIF tags say about the camera."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from mmseg_shm.io.images import open_image

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
SENSOR_SIDES_MM = (2, 70)  # Outside these, a tag is wrong.
FRAME_ASPECTS = (5 / 4, 4 / 3, 3 / 2, 16 / 9, 17 / 9)
WIDEST_SENSOR = 1.6
# Their 35 mm equivalent leaves out a digital zoom. Some phones' holds it, and no tag says so.
ZOOM_APART = ("dji", "hasselblad")
LASER_STATUS, LASER_DISTANCE = (
    re.compile(rf'drone-dji:LRF{tag}(?:="|>)\s*([^"<\s]*)') for tag in ("Status", "TargetDistance")
)


class Camera(NamedTuple):
    """``sensor_mm`` is the sensor's longer side. The position is the camera's, not that of what it shows.

    Attributes:
        zoom: A digital zoom, which narrows the view of the lens.
        range_m: From a laser range finder, at the centre of the view.
    """

    focal_mm: float | None = None
    sensor_mm: float | None = None
    full_frame_focal_mm: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    zoom: float = 1.0
    range_m: float | None = None

    def focal_px(self, size: Sequence[int]) -> float | None:
        """For the whole frame at any ``size``; a cropped photo has no longer the view that its tags describe."""
        if self.focal_mm and self.sensor_mm:
            return self.zoom * self.focal_mm / self.sensor_mm * max(size)
        if self.full_frame_focal_mm:
            # A 16:9 photo is a strip of a 4:3 sensor, and the tag describes the whole sensor.
            sensor = (max(size), max(size) * 3 / 4) if max(size) / min(size) > WIDEST_SENSOR else size
            return self.zoom * self.full_frame_focal_mm / FULL_FRAME_DIAGONAL_MM * math.hypot(*sensor)
        return None

    def with_lens(self, focal_mm: float | None, sensor_mm: float | None) -> Camera:
        """Given values replace the tags."""
        return self._replace(
            focal_mm=focal_mm or self.focal_mm,
            sensor_mm=sensor_mm or self.sensor_mm,
            full_frame_focal_mm=None if focal_mm or sensor_mm else self.full_frame_focal_mm,
        )


def lens_ratio(focal_px: float | None, learnt_focal_px: float | None) -> float:
    """What looks equally large through a lens twice as long is twice as far away. 1 unless both lenses are known."""
    return focal_px / learnt_focal_px if focal_px and learnt_focal_px else 1.0


def read_camera(path: Path) -> Camera:
    with open_image(path) as image:
        # The base class reads the header alone; a PNG's own method would decode all pixels.
        exif = Image.Image.getexif(image)
        lens, place = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
        is_cropped, xmp = _is_cropped(image.size, lens), image.info.get("xmp") or b""
    zoom = max(1.0, _number(lens.get(Base.DigitalZoomRatio)) or 1.0)
    focal, full_frame = (_number(lens.get(tag)) for tag in (Base.FocalLength, Base.FocalLengthIn35mmFilm))
    # Programs that resize a photo often keep the resolution of the sensor's pixels, so it comes second.
    sensor = None if full_frame or is_cropped else _sensor_mm(lens)
    if is_cropped or (zoom > 1 and not str(exif.get(Base.Make, "")).casefold().startswith(ZOOM_APART)):
        full_frame = None
    return Camera(focal, sensor, full_frame, *_position(place), zoom, _laser_range(xmp))


def time_taken(path: Path) -> datetime | None:
    with open_image(path) as image:
        tag = Image.Image.getexif(image).get_ifd(IFD.Exif).get(Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(tag).replace("-", ":")[:19], "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None


def _laser_range(xmp: bytes | str) -> float | None:
    text = xmp.decode(errors="replace") if isinstance(xmp, bytes) else xmp
    status, distance = LASER_STATUS.search(text), LASER_DISTANCE.search(text)
    return _number(distance[1]) if status and distance and status[1] == "Normal" else None


def _is_cropped(size: Sequence[int], lens: Mapping[int, Any]) -> bool:
    """Whether its shape is not a camera's, or not the one in its tags. A crop of the same shape looks like a resize."""
    tagged = _tagged_sides(lens)
    frames = [FRAME_ASPECTS, *([[max(tagged) / min(tagged)]] if len(tagged) == 2 else [])]
    return not all(any(math.isclose(max(size) / min(size), one, rel_tol=0.02) for one in own) for own in frames)


def _tagged_sides(lens: Mapping[int, Any]) -> list[float]:
    """In pixels, those of width and height that are known."""
    return list(filter(None, (_number(lens.get(tag)) for tag in (Base.ExifImageWidth, Base.ExifImageHeight))))


def _number(tag: Any) -> float | None:
    """Cameras write 0 or 0/0 for "unknown"."""
    try:
        return float(tag) if 0 < float(tag) < math.inf else None
    except TypeError, ValueError:
        return None


def _sensor_mm(lens: Mapping[int, Any]) -> float | None:
    pixels = max(_tagged_sides(lens), default=0)
    unit = MM_PER_RESOLUTION_UNIT.get(lens.get(Base.FocalPlaneResolutionUnit, 2), 0)
    side = pixels * unit / (_number(lens.get(Base.FocalPlaneXResolution)) or math.inf)
    return side if SENSOR_SIDES_MM[0] < side < SENSOR_SIDES_MM[1] else None


def _position(place: Mapping[int, Any]) -> tuple[float | None, float | None, float | None]:
    def degrees(tag: int, side: int, negative: str) -> float:
        parts = place.get(tag)
        size = (
            sum((_number(part) or 0) / 60**power for power, part in enumerate(parts)) if isinstance(parts, tuple) else 0
        )
        return round(-size if place.get(side) == negative else size, 7)

    latitude = degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, "S")
    longitude = degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, "W")
    if not (latitude or longitude):  # A receiver with no fix writes zeros.
        return None, None, None
    altitude = _number(place.get(GPS.GPSAltitude))
    if altitude and place.get(GPS.GPSAltitudeRef) in (1, b"\x01"):  # Below the sea.
        altitude = -altitude
    return latitude, longitude, altitude
