"""Measures a photo again where a reviewer has given it a scale or drawn a crack."""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from mmseg_shm.inspection.findings import Inspection
from mmseg_shm.inspection.gauge import Gauge
from mmseg_shm.inspection.measure.scale import Mapped, Scale, Uniform
from mmseg_shm.inspection.results.outlines import same_findings
from mmseg_shm.inspection.results.photo_files import defect_record, scale_record
from mmseg_shm.inspection.results.stored import StoredResults
from mmseg_shm.io.camera import Camera
from mmseg_shm.io.labels.drawings import LINE_WIDTH
from mmseg_shm.kinds import BACKGROUND, CRACK, named_kinds
from mmseg_shm.layers import CLEAR, Layer

Record = dict[str, Any]
DRAWN = "drawn"  # The layer of a reviewer's own cracks.
CLICK_ERROR = 1.5  # Pixels by which each marked point may be off.


def remeasured(results: StoredResults, record: Record, edits: Mapping[str, Any]) -> Record:
    if not (edits.get("scale") or edits.get("drawn")):
        return record
    pixels, gauge = results.pixels(record), Gauge(results.rules, min_area=results.document["settings"]["min_area"])
    scale: Scale | None = Uniform(**record["scale"]) if record["scale"] else None
    record = {**record, "defects": list(record["defects"])}
    if edits.get("scale"):
        scale = marked_scale(edits["scale"], results.rules.scale_errors["mm_per_px"])
        found = gauge.inspect(pixels, Camera(), results.layers, results.maps(record), scale=scale)
        _take_sizes(record, found)
    name = next((name for name, kind in named_kinds(results.layers) if kind == CRACK), CRACK)
    layer = Layer(DRAWN, [BACKGROUND, name], [CLEAR, CLEAR], kinds=[BACKGROUND, CRACK])
    for number, line in edits.get("drawn", {}).items():
        mask = drawn_mask(pixels.shape[:2], line)
        for defect in (
            Gauge(results.rules, min_area=1)
            .inspect(pixels, Camera(), [layer], {layer.name: mask}, scale=scale)
            .defects[:1]
        ):
            record["defects"].append({**defect_record(defect), "id": number, "own_share": 1.0})
    return record


def drawn_mask(size: tuple[int, ...], line: list) -> np.ndarray:
    return cv2.polylines(np.zeros(size, np.uint8), [np.rint(line).astype(np.int32)], False, (1,), LINE_WIDTH - 1)


def marked_scale(marks: Mapping[str, Any], least_error: float) -> Scale:
    points, lengths = np.array(marks["points"], np.float32), marks["lengths"]
    shortest = float(np.hypot(*np.diff(points, axis=0).T).min())
    error = math.hypot(least_error, 2 * CLICK_ERROR / shortest)
    if len(points) == 2:
        return Uniform(source="ruler", error=error, mm_per_px=lengths[0] / shortest)
    homography = cv2.getPerspectiveTransform(
        points, np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * np.float32(lengths)
    )
    # Its sign is free, and the marked side of the horizon must be the positive one.
    return Mapped(source="rectangle", error=error, homography=homography / (homography[2] @ (*points[0], 1)))


def _take_sizes(record: Record, found: Inspection) -> None:
    measured = list(map(defect_record, found.defects))
    for place, other in same_findings(measured, record["defects"]).items():
        earlier = record["defects"][other]
        kept = {key: earlier[key] for key in ("id", "confidence")}
        record["defects"][other] = {**earlier, **measured[place], **kept, "whole_length_mm": None}
    record["scale"] = scale_record(found)
