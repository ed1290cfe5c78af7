"""One photo's files and record."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from mmseg_shm.inspection.findings import Defect, Inspection, rounded
from mmseg_shm.inspection.measure.scale import Surface
from mmseg_shm.inspection.photos import Photo
from mmseg_shm.inspection.report.pictures import Preview
from mmseg_shm.inspection.results.exchange import labelme_document, run_length_code
from mmseg_shm.inspection.results.outlines import same_findings
from mmseg_shm.io.files import relative_path, write_text
from mmseg_shm.io.geotiff import longitudes_latitudes
from mmseg_shm.io.images import write_picture
from mmseg_shm.io.maps import Maps, task_path, write_maps

Record = dict[str, Any]


def defect_record(defect: Defect) -> Record:
    outline = [ring.ravel().tolist() for ring in defect.region.outline]
    return {**defect.record(), "quantities": defect.quantities, "outline": outline}


def with_earlier_numbers(found: Inspection, earlier: Mapping[str, Any]) -> Inspection:
    """A finding keeps the number that it had in the photo's ``earlier`` record, and no number is given twice."""
    matches = same_findings(list(map(defect_record, found.defects)), earlier["defects"])
    last, defects = last_number(earlier), []
    for place, defect in enumerate(found.defects):
        if place not in matches:
            last += 1
        defects.append(replace(defect, id=earlier["defects"][matches[place]]["id"] if place in matches else last))
    return replace(found, defects=defects)


def last_number(record: Mapping[str, Any]) -> int:
    return max([record.get("last_id", 0), *(defect["id"] for defect in record.get("defects", ()))])


def write_photo(home: Path, root: Path, photo: Photo, found: Inspection, maps: Maps) -> tuple[Record, list[str]]:
    """Writes into ``home`` what will lie in ``root``, and returns the record and each defect's run-length code.

    ``maps`` are those that a model or masks gave, without any depth that was measured.
    """
    size, preview, pictures = found.photo.shape[:2], Preview(found), f"report/{photo.key}"
    write_maps(home / "masks", photo.name, found.layers, maps)
    if not photo.is_part:  # LabelMe cannot open a part of a file.
        labelme = Path("labelme", f"{photo.name}.json")
        way_back = relative_path(photo.path, (root / labelme).parent)
        write_text(home / labelme, json.dumps(labelme_document(found, way_back)))
    for task in maps:
        write_picture(task_path(home / "overlays", maps, task, f"{photo.name}.jpg"), preview.overlay(task))
    record = {
        "photo": photo.shown,
        "name": photo.name,
        "file": relative_path(photo.path, root),
        "window": photo.window,
        "width": size[1],
        "height": size[0],
        "pictures": pictures,
        "tiles": preview.write(home / pictures),
        "depth_range_m": preview.depth_span and list(map(rounded, preview.depth_span)),
        "camera": found.camera._asdict(),
        "scale": scale_record(found),
        "components": [one._replace(damaged_share=rounded(one.damaged_share))._asdict() for one in found.components],
        "damage_states": found.damage_states,
        "quantities": found.quantities,
        "defects": list(map(defect_record, found.defects)),
    }
    if photo.window:
        record["corners"] = _corners(photo, size)
    return record, [run_length_code(defect.region, size) for defect in found.defects]


def scale_record(found: Inspection) -> Record | None:
    """Where depth gives each defect its own, this is their median."""
    if isinstance(found.scale, Surface):
        middle = np.array([found.photo.shape[1::-1]]) / 2
        size = float(np.sqrt(found.scale.pixel_areas(middle)[0]))
        return {"source": found.scale.source, "mm_per_px": rounded(size), "error": found.scale.error}
    if found.scale and (sizes := [defect.mm_per_px for defect in found.defects if defect.mm_per_px]):
        return {"source": found.scale.source, "mm_per_px": rounded(median(sizes)), "error": found.scale.error}
    return None


def _corners(photo: Photo, size: tuple[int, ...]) -> list | None:
    assert photo.window
    places = longitudes_latitudes(photo.path, photo.window, np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * size[::-1])
    return None if places is None else places.tolist()
