"""How a photo's masks are measured and rated."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.findings import Defect, Inspection
from mmseg_shm.inspection.measure.defects import measure
from mmseg_shm.inspection.measure.scale import DepthScale, Scale, Uniform
from mmseg_shm.inspection.measure.sizes import SAMPLED_PIXELS
from mmseg_shm.inspection.rules import Rules
from mmseg_shm.io.camera import Camera, read_camera
from mmseg_shm.io.maps import Maps
from mmseg_shm.layers import DEPTH, Layer

MIN_AREA = 16


@dataclass(frozen=True)
class Gauge:
    """The settings are those of ``Inspector``."""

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
            cause = "does not say its focal length and sensor, or is cropped"
            if camera.zoom > 1:
                cause = f"has a digital zoom of {camera.zoom:g}, which its focal length may or may not include"
            raise InputError(
                f"{photo or 'The photo'} {cause}. "
                "Give --focal-mm, and as --sensor-mm the length of sensor that its longer side covers with no zoom."
            )
        return camera

    def inspect(
        self,
        photo: np.ndarray,
        camera: Camera,
        layers: list[Layer],
        maps: dict[str, np.ndarray],
        depth: np.ndarray | None = None,
        confidence: Maps | None = None,
        scale: Scale | None = None,
    ) -> Inspection:
        """A measured ``depth`` replaces any in ``maps``, and a given ``scale`` replaces the gauge's own."""
        maps = maps if depth is None else {**maps, DEPTH: depth}
        scale = scale or self._scale(photo.shape[:2], camera, maps.get(DEPTH), measured=depth is not None)
        defects, components, states = measure(photo, layers, maps, scale, self.rules, self.min_area)
        defects = [_with_confidence(defect, (confidence or {}).get(defect.layer)) for defect in defects]
        return Inspection(photo, layers, maps, camera, defects, components, states, scale)

    def _scale(self, size: tuple[int, ...], camera: Camera, depth: np.ndarray | None, measured: bool) -> Scale | None:
        focal_px, errors = camera.focal_px(size), self.rules.scale_errors
        if self.mm_per_px:
            return Uniform(source="mm_per_px", error=errors["mm_per_px"], mm_per_px=self.mm_per_px)
        if focal_px and (metres := self.distance_m or camera.range_m) and not measured:
            source = "distance" if self.distance_m else "laser"
            return Uniform(source=source, error=errors["distance"], mm_per_px=1000 * metres / focal_px)
        if focal_px and depth is not None:
            source = "depth" if measured else "predicted_depth"
            return DepthScale(depth, size, focal_px, source, errors[source], self.rules.tilt_errors[source])
        return None


def _with_confidence(defect: Defect, percent: np.ndarray | None) -> Defect:
    if percent is None:
        return defect
    own = percent[tuple(defect.region.some_pixels(SAMPLED_PIXELS).T[::-1])]
    return replace(defect, confidence=round(float(own.sum() / max(1, np.count_nonzero(own))) / 100, 2))
