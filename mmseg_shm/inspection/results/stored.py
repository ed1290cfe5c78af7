"""Reads a result folder of any release."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.findings import RECORD_KEYS, totals
from mmseg_shm.inspection.measure.quantities import area_name, length_name
from mmseg_shm.inspection.photos import Photo
from mmseg_shm.inspection.rules import Limits, Rules
from mmseg_shm.inspection.sources import as_written
from mmseg_shm.io.geotiff import Window
from mmseg_shm.io.images import output_names, read_photo
from mmseg_shm.io.labels.drawings import read_json, reading
from mmseg_shm.io.labels.files import LabelSource
from mmseg_shm.io.maps import map_path
from mmseg_shm.kinds import CRACK, DEFECT, KindChoices, with_kinds
from mmseg_shm.layers import Layer, layers_of, task_names

FORMAT, FORMAT_VERSION = "mmseg-shm inspection", 1

Record = dict[str, Any]


class StoredResults:
    """``document`` is that of inspection.json, with every key that today's has."""

    def __init__(self, root: Path, document: Record | None = None) -> None:
        self.root, path = root, root / "inspection.json"
        if document is None and not path.is_file():
            raise InputError(f"{root} has no inspection.json. Give a folder that mmseg-shm inspect wrote.")
        with reading(path, "a whole inspection"):
            self.document = document or read_json(path)
            if self.document["format"] != FORMAT or self.document["version"] > FORMAT_VERSION:
                raise InputError(f"{path} is from another program or a later release. Upgrade mmseg-shm.")
            self._add_what_release_0_1_lacked()
            self.photos: dict[str, Record] = {photo["photo"]: photo for photo in self.document["photos"]}

    @cached_property
    def layers(self) -> list[Layer]:
        return [with_kinds(layer, DEFECT) for layer in layers_of(self.document)]

    @cached_property
    def rules(self) -> Rules:
        rules = self.document["settings"]["rules"]
        limits = {kind: Limits(**own) for kind, own in rules["limits"].items()}
        return Rules(rules["material"], limits, rules["scale_errors"], rules["tilt_errors"], KindChoices())

    def original(self, record: Record) -> Photo | None:
        """None if the photo is no longer where it was."""
        if not record["file"] or not (path := self.root / record["file"]).is_file():
            return None
        photo = Photo(record["name"], record["photo"], path, record["window"] and Window(*record["window"]))
        return photo if record.get("digest") in (None, photo.digest()) else None

    def pixels(self, record: Record) -> np.ndarray:
        """The photo, or failing that, what the report's pictures hold of it."""
        size = (record["height"], record["width"])
        if (photo := self.original(record)) and (pixels := photo.read()).shape[:2] == size:
            return pixels
        folder = self.root / record["pictures"]
        pixels = cv2.resize(read_photo(folder / "photo.jpg"), size[::-1], interpolation=cv2.INTER_CUBIC)
        for left, top, width, height in record["tiles"]:
            pixels[top : top + height, left : left + width] = read_photo(folder / f"x{left}-y{top}.jpg")
        return pixels

    def maps(self, record: Record) -> dict[str, np.ndarray]:
        """Each layer's classes."""
        tasks = task_names(self.layers, (self.root / "masks/depth").is_dir() and bool(record["depth_range_m"]))
        paths = (map_path(self.root / "masks", tasks, layer.name, record["name"]) for layer in self.layers)
        return {
            layer.name: LabelSource(path).open().classes(as_written(layer))
            for layer, path in zip(self.layers, paths, strict=True)
        }

    def _add_what_release_0_1_lacked(self) -> None:
        document = self.document
        document.setdefault("about", {})
        for key in ("skipped", "overlaps", "registered", "unregistered"):
            document.setdefault(key, [])
        names = output_names([Path(photo["photo"]) for photo in document["photos"]], Path())
        for photo, name in zip(document["photos"], names, strict=True):
            if "name" in photo:
                continue
            photo["defects"] = [_as_today(defect) for defect in photo["defects"]]
            photo.update(name=name, file=self._file_in_labelme(name), window=None, tiles=[], scale=self._scale(photo))
            photo.update(damage_states={}, quantities=totals(defect["quantities"] for defect in photo["defects"]))
            for component in photo["components"]:
                component.setdefault("damage_states", {})

    def _file_in_labelme(self, name: str) -> str | None:
        path = Path("labelme", f"{name}.json")
        try:
            return (path.parent / read_json(self.root / path)["imagePath"]).as_posix()
        except KeyError, OSError, ValueError:
            return None

    def _scale(self, photo: Record) -> Record | None:
        settings, scaled = self.document["settings"], [defect for defect in photo["defects"] if defect["mm_per_px"]]
        if not scaled and not settings["mm_per_px"]:
            return None
        source = scaled[0]["scale_source"] if scaled else "mm_per_px"
        size = median(defect["mm_per_px"] for defect in scaled) if scaled else settings["mm_per_px"]
        return {"source": source, "mm_per_px": size, "error": settings["rules"]["scale_errors"][source]}


def _as_today(defect: Mapping[str, Any]) -> Record:
    kind, unit = DEFECT if defect["kind"] == "other" else defect["kind"], "mm" if defect["area_mm2"] else "px"
    quantities = {area_name(kind, unit): defect["area_mm2"] or defect["area_px"]}
    if kind == CRACK:
        quantities[length_name("", unit)] = defect[f"length_{unit}"]
    return {**dict.fromkeys(RECORD_KEYS), **defect, "kind": kind, "quantities": quantities}
