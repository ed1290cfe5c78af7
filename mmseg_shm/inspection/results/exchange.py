"""Findings in other programs' formats: a spreadsheet, COCO and LabelMe."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask
from scipy.spatial import KDTree

from mmseg_shm.inspection.findings import RECORD_KEYS, Defect, Inspection
from mmseg_shm.inspection.measure.regions import Region
from mmseg_shm.inspection.rules import severity

Record = Mapping[str, Any]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
LABELME_VERSION = "5.5.0"


def ranked(photos: Sequence[Record]) -> list[tuple[Record, Record]]:
    """Every (photo, defect), the worst first. Among equals, those on a component lead, and then the largest."""

    def badness(pair: tuple[Record, Record]) -> tuple[int, bool, float, int]:
        defect = pair[1]
        return (
            severity(defect["condition_state"]),
            bool(defect["component"]),
            defect["area_mm2"] or 0,
            defect["area_px"],
        )

    return sorted(((photo, defect) for photo in photos for defect in photo["defects"]), key=badness, reverse=True)


def defects_csv(photos: Sequence[Record]) -> str:
    """Starts with the byte-order mark without which Excel misreads names in other scripts."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["rank", "photo", *RECORD_KEYS])
    for rank, (photo, defect) in enumerate(ranked(photos), 1):
        writer.writerow(map(_as_text, (rank, photo["photo"], *(defect[key] for key in RECORD_KEYS))))
    return "\ufeff" + text.getvalue()


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name that looks like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell


def run_length_code(region: Region, size: Sequence[int]) -> str:
    """COCO's compressed code, from the region's pixels alone."""
    height, width = size
    places = np.sort(region.pixels[:, 0].astype(np.int64) * height + region.pixels[:, 1])
    gaps = np.flatnonzero(np.diff(places) > 1)
    edges = np.column_stack([places[np.r_[0, gaps + 1]], places[np.r_[gaps, -1]] + 1]).ravel()
    counts = np.diff(np.r_[0, edges, height * width]).tolist()
    return coco_mask.frPyObjects({"size": [height, width], "counts": counts}, height, width)["counts"].decode()


def coco_document(photos: Sequence[Record], codes: Iterable[Sequence[str]], classes: Sequence[str]) -> dict[str, Any]:
    """``codes`` holds the ``run_length_code`` of each photo's defects."""
    categories = {name: number for number, name in enumerate(dict.fromkeys(classes), 1)}
    images, annotations = [], []
    for number, (photo, own_codes) in enumerate(zip(photos, codes, strict=True), 1):
        images.append({"id": number, "file_name": photo["photo"], "width": photo["width"], "height": photo["height"]})
        for defect, code in zip(photo["defects"], own_codes, strict=True):
            left, top = defect["left"], defect["top"]
            annotations.append(
                {
                    "image_id": number,
                    "category_id": categories[defect["class"]],
                    "segmentation": {"size": [photo["height"], photo["width"]], "counts": code},
                    "area": defect["area_px"],
                    "bbox": [left, top, defect["right"] - left, defect["bottom"] - top],
                    "iscrowd": 0,
                }
            )
    return {
        "info": {"description": "Defects found by mmseg-shm inspect"},
        "images": images,
        "annotations": [{"id": number, **annotation} for number, annotation in enumerate(annotations, 1)],
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
    }


def labelme_document(found: Inspection, photo_path: str) -> dict[str, Any]:
    """Smaller shapes come later, so that a bar lies on its spall."""
    defects = sorted(found.defects, key=lambda defect: -len(defect.region.pixels))
    return {
        "version": LABELME_VERSION,
        "flags": {},
        "shapes": list(map(_polygon, defects)),
        "imagePath": photo_path,
        "imageData": None,
        "imageHeight": found.photo.shape[0],
        "imageWidth": found.photo.shape[1],
    }


def _polygon(defect: Defect) -> dict[str, Any]:
    """LabelMe has no holes, so the outline goes in and around each of them, and back the same way."""
    points, *holes = defect.region.rings  # With fewer corners, a thin defect would come back smaller.
    for hole in holes:
        distances, nearest = KDTree(points).query(hole)
        entry = distances.argmin()
        ring = np.roll(hole, -entry, axis=0)
        points = np.vstack([points[: nearest[entry] + 1], ring, ring[:1], points[nearest[entry] :]])
    corners = np.resize(points, (max(3, len(points)), 2)).tolist()  # A straight line of pixels has two.
    return {"label": defect.class_name, "points": corners, "group_id": defect.id, "shape_type": "polygon", "flags": {}}
