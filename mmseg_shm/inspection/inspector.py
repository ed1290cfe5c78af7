"""Inspects one photo at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.findings import Inspection
from mmseg_shm.inspection.measure.defects import measure
from mmseg_shm.inspection.measure.scale import DepthScale, Scale, Uniform
from mmseg_shm.inspection.models import Models
from mmseg_shm.inspection.rules import DEFAULT_RULES, Rules, load_rules
from mmseg_shm.io.camera import Camera, read_camera
from mmseg_shm.io.images import read_photo
from mmseg_shm.io.maps import check_same_aspect
from mmseg_shm.layers import DEPTH, Layer

MIN_AREA = 16


@dataclass(frozen=True)
class Gauge:
    """How masks are measured and rated. The settings are those of ``Inspector``."""

    rules: Rules
    mm_per_px: float | None = None
    distance_m: float | None = None
    focal_mm: float | None = None
    sensor_mm: float | None = None
    min_area: int = MIN_AREA

    def __post_init__(self) -> None:
        if self.mm_per_px and self.distance_m:
            raise InputError("Both a scale and a distance are given. Give one of them.")
        for name in ("mm_per_px", "distance_m", "focal_mm", "sensor_mm", "min_area"):
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise InputError(f"{name} is {value}, but must be above 0.")

    def camera(self, photo: Path | None, has_depth: bool) -> Camera:
        """Refuses a photo for which the scale that was asked for cannot be had, before any work on it."""
        camera = (read_camera(photo) if photo else Camera()).with_lens(self.focal_mm, self.sensor_mm)
        wanted = self.distance_m or self.focal_mm or self.sensor_mm or has_depth
        if wanted and not self.mm_per_px and not camera.focal_px((1, 1)):
            raise InputError(
                f"{photo or 'The photo'} does not say its focal length and sensor, or is cropped. "
                "Give --focal-mm, and as --sensor-mm the length of sensor that its longer side covers."
            )
        return camera

    def inspect(
        self,
        photo: np.ndarray,
        camera: Camera,
        layers: list[Layer],
        maps: dict[str, np.ndarray],
        depth: np.ndarray | None = None,
    ) -> Inspection:
        """A measured ``depth`` replaces any in ``maps``."""
        maps = maps if depth is None else {**maps, DEPTH: depth}
        scale = self._scale(photo.shape[:2], camera, maps.get(DEPTH), measured=depth is not None)
        return Inspection(photo, layers, maps, camera, *measure(photo, layers, maps, scale, self.rules, self.min_area))

    def _scale(self, size: tuple[int, ...], camera: Camera, depth: np.ndarray | None, measured: bool) -> Scale | None:
        focal_px, errors = camera.focal_px(size), self.rules.scale_errors
        if self.mm_per_px:
            return Uniform(source="mm_per_px", error=errors["mm_per_px"], mm_per_px=self.mm_per_px)
        if focal_px and self.distance_m and not measured:
            return Uniform(source="distance", error=errors["distance"], mm_per_px=1000 * self.distance_m / focal_px)
        if focal_px and depth is not None:
            source = "depth" if measured else "predicted_depth"
            return DepthScale(depth, size, focal_px, source, errors[source], self.rules.tilt_errors[source])
        return None


class Inspector:
    """Finds, measures and rates the defects in a photo.

    >>> for defect in Inspector("model.pth", distance_m=4)("DJI_0001.JPG").defects:
    ...     print(defect.class_name, defect.component, defect.area_mm2, defect.condition_state)

    Args:
        models: Checkpoints or exported ``.onnx`` files, such as one for components and one for damage.
        mm_per_px: The scale, if it is known. It overrides every other source.
        distance_m: From the camera to a surface that faces it.
        focal_mm, sensor_mm: The lens and the sensor's longer side, in place of the photo's EXIF tags.
        material: Whose limits in the ``rules`` apply.
        rules: An edited copy of the table of condition states.
        kinds: The kind of each class whose name does not tell it, such as ``{"Riss": "crack"}``.
        min_area: Smaller regions, in pixels, stay in the masks but are no defects.
    """

    def __init__(
        self,
        *models: str | PathLike,
        mm_per_px: float | None = None,
        distance_m: float | None = None,
        focal_mm: float | None = None,
        sensor_mm: float | None = None,
        material: str = "reinforced",
        rules: str | PathLike = DEFAULT_RULES,
        kinds: Mapping[str, str] | None = None,
        min_area: int = MIN_AREA,
        device: str | None = None,
    ) -> None:
        if not models:
            raise InputError("An Inspector needs a checkpoint or an .onnx file.")
        table = load_rules(Path(rules), material, kinds)
        self.gauge = Gauge(table, mm_per_px, distance_m, focal_mm, sensor_mm, min_area)
        self.models = Models.open(list(map(Path, models)), table.choices, device)

    def __call__(self, photo: str | PathLike | np.ndarray, depth: np.ndarray | None = None) -> Inspection:
        """
        Args:
            photo: A file, or (height, width, 3) 8-bit BGR as OpenCV and mmseg hold photos.
            depth: Measured metres along the optical axis, at any resolution; 0 where unknown.
        """
        path = None if isinstance(photo, np.ndarray) else Path(photo)
        camera = self.gauge.camera(path, depth is not None)
        pixels = read_photo(path) if path else np.asarray(photo)
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise InputError(f"The photo is {pixels.dtype} {pixels.shape}, but must be uint8 (height, width, 3).")
        if depth is not None:
            check_same_aspect(Path("The depth map"), depth.shape, pixels.shape[:2], path or "an array")
        maps = self.models.maps(path, pixels, camera.focal_px(pixels.shape[:2]))
        return self.gauge.inspect(pixels, camera, self.models.layers, maps, depth)
