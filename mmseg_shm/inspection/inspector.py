"""Inspects one photo at a time."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.findings import Inspection
from mmseg_shm.inspection.gauge import MIN_AREA, Gauge
from mmseg_shm.inspection.models import Models
from mmseg_shm.inspection.rules import DEFAULT_RULES, load_rules
from mmseg_shm.io.images import read_photo
from mmseg_shm.io.maps import check_same_aspect


class Inspector:
    """Finds, measures and rates the defects in a photo.

    >>> for defect in Inspector("model.pth", distance_m=4)("DJI_0001.JPG").defects:
    ...     print(defect.class_name, defect.component, defect.area_mm2, defect.condition_state)

    Args:
        models: Checkpoints or exported ``.onnx`` files, such as one for components and one for damage.
            "ready", or none at all, is the crack model in the package.
        mm_per_px: The scale, if it is known. It overrides every other source.
        distance_m: From the camera to a surface that faces it.
        focal_mm, sensor_mm: The lens and the sensor's longer side, in place of the photo's EXIF tags.
        material: Whose limits in the ``rules`` apply.
        rules: An edited copy of the table of condition states.
        kinds: The kind of each class whose name does not tell it, such as ``{"Riss": "crack"}``.
        min_area: Smaller regions, in pixels, stay in the masks but are no defects.
        float32: Run a checkpoint in full precision, also where bfloat16 is faster.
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
        float32: bool = False,
    ) -> None:
        table = load_rules(Path(rules), material, kinds)
        self.gauge = Gauge(table, mm_per_px, distance_m, focal_mm, sensor_mm, min_area)
        self.models = Models.open(list(map(Path, models)), table.choices, device, float32)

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
        maps, _, confidence = self.models.segment(path, pixels, camera.focal_px(pixels.shape[:2]))
        return self.gauge.inspect(pixels, camera, self.models.layers, maps, depth, confidence)
