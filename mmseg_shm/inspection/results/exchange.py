"""Findings in other programs' formats: spreadsheets, GeoJSON, COCO and LabelMe."""

import base64
import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask
from scipy.spatial import KDTree

from mmseg_shm.inspection.findings import RECORD_KEYS, Defect, Inspection, badness
from mmseg_shm.inspection.measure.regions import Region
from mmseg_shm.inspection.results.outlines import rings_of

Record = Mapping[str, Any]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
LABELME_VERSION = "5.5.0"
MOST_HOLES = 20  # Of a polygon in LabelMe. A mesh of cracks is a mask there.
SIGHTING_KEYS = ("defect", "best_view", "own_share", "whole_length_mm")
REVIEW_KEYS = ("review", "confirmed_state", "confirmed_class", "gauge_mm", "note")
EARLIER = "from_earlier_run"  # Of a photo that the last run could not inspect.
TOTAL = "all registered photos, each defect once"


def ranked(photos: Sequence[Record]) -> list[tuple[Record, Record]]:
    """Every (photo, defect), the worst first, and those that do not count last."""
    pairs = ((photo, defect) for photo in photos for defect in photo["defects"])
    return sorted(pairs, key=lambda pair: (counts(pair[1]), badness(pair[1])), reverse=True)


def counts(defect: Record) -> bool:
    return defect.get("review") not in ("rejected", "outside", "gone")


def spreadsheet(headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """Starts with the byte-order mark without which Excel misreads names in other scripts."""
    text = io.StringIO()
    csv.writer(text).writerows([map(_as_text, row) for row in (headings, *rows)])
    return "\ufeff" + text.getvalue()


def defects_csv(document: Record) -> str:
    """A decision whose finding has gone keeps a row."""
    keys = ["photo", *RECORD_KEYS, *SIGHTING_KEYS, *REVIEW_KEYS, EARLIER]
    rows = [
        {**defect, "photo": photo["photo"], EARLIER: photo.get(EARLIER)} for photo, defect in ranked(document["photos"])
    ]
    rows += document["gone"]
    return spreadsheet(["rank", *keys], ((rank, *map(row.get, keys)) for rank, row in enumerate(rows, 1)))


def quantities_csv(document: Record) -> str:
    names = sorted({name for photo in document["photos"] for name in photo["quantities"]})
    rows = [(photo["photo"], photo["quantities"]) for photo in document["photos"]]
    if document["totals"]:
        rows.append((TOTAL, document["totals"]))
    return spreadsheet(["photo", *names], ((label, *(own.get(name, 0) for name in names)) for label, own in rows))


def geojson(document: Record) -> dict[str, Any]:
    """Each finding of an orthophoto that counts, in longitude and latitude."""
    features = []
    for photo, defect in ranked([photo for photo in document["photos"] if photo.get("corners")]):
        if counts(defect):
            properties = {key: defect.get(key) for key in (*RECORD_KEYS, *SIGHTING_KEYS, *REVIEW_KEYS)}
            rings = [_on_earth(photo, ring, is_hole=place > 0) for place, ring in enumerate(rings_of(defect))]
            geometry = {"type": "Polygon", "coordinates": rings}
            features.append(
                {"type": "Feature", "geometry": geometry, "properties": {"photo": photo["photo"], **properties}}
            )
    return {"type": "FeatureCollection", "features": features}


def _on_earth(photo: Record, ring: np.ndarray, is_hole: bool) -> list:
    """A closed ring of at least four points, anticlockwise unless it is a hole."""
    across, down = (np.resize(ring, (max(3, len(ring)), 2)) / (photo["width"], photo["height"])).T
    weights = np.column_stack([(1 - across) * (1 - down), across * (1 - down), (1 - across) * down, across * down])
    places = weights @ photo["corners"]
    x, y = (places - places[0]).T
    is_anticlockwise = (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() > 0
    places = places if is_anticlockwise != is_hole else places[::-1]
    return np.vstack([places, places[:1]]).round(10).tolist()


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
    # A photo that failed keeps the findings of an earlier run, whose classes may have been others.
    names = dict.fromkeys([*classes, *(defect["class"] for photo in photos for defect in photo["defects"])])
    categories = {name: number for number, name in enumerate(names, 1)}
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
    shape = {"label": defect.class_name, "group_id": defect.id, "flags": {}}
    if len(holes) > MOST_HOLES:
        left, top, right, bottom = defect.region.box
        mask = np.zeros((bottom - top, right - left), np.uint8)
        mask[tuple((defect.region.pixels - (left, top)).T[::-1])] = 1
        packed = base64.b64encode(cv2.imencode(".png", mask)[1].data).decode()
        return {**shape, "points": [[left, top], [right - 1, bottom - 1]], "shape_type": "mask", "mask": packed}
    for hole in holes:
        distances, nearest = KDTree(points).query(hole)
        entry = distances.argmin()
        ring = np.roll(hole, -entry, axis=0)
        points = np.vstack([points[: nearest[entry] + 1], ring, ring[:1], points[nearest[entry] :]])
    corners = np.resize(points, (max(3, len(points)), 2)).tolist()  # A straight line of pixels has two.
    return {**shape, "points": corners, "shape_type": "polygon"}
