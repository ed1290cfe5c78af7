"""The folder that an inspection writes. A photo's receipt goes last, so a photo that has one is whole."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.findings import Inspection, rounded
from mmseg_shm.inspection.report.page import report_page
from mmseg_shm.inspection.report.pictures import Preview
from mmseg_shm.inspection.results.exchange import coco_document, defects_csv, labelme_document, run_length_code
from mmseg_shm.io.files import file_digest, write_text
from mmseg_shm.io.images import write_picture
from mmseg_shm.io.maps import Maps, map_path, task_path, write_maps

FORMAT, FORMAT_VERSION = "mmseg-shm inspection", 1
# It marks a folder as an inspection's: a later run may replace its files, and never takes them for photos.
RECEIPTS = ".mmseg-shm-inspection"
PARTS = ("masks", "overlays", "labelme", "report", "coco.json", "defects.csv", "inspection.json", "report.html")


class Photo(NamedTuple):
    """``name`` names its results, and ``shown`` is its path below the folder of photos."""

    name: str
    shown: str
    path: Path

    @property
    def key(self) -> str:
        """Safe in any file name and URL."""
        return hashlib.sha256(self.shown.encode()).hexdigest()[:16]


class ResultsFolder:
    def __init__(self, root: Path, inputs: Iterable[Path]) -> None:
        """Writes nothing yet, and refuses a folder in which writing could destroy something of the user's."""
        self.root, self.receipts = root, root / RECEIPTS
        parts = [root / part for part in PARTS]
        for given in inputs:
            if given.resolve() == root.resolve() or any(
                given.resolve().is_relative_to(part.resolve()) for part in parts
            ):
                raise InputError(
                    f"The results would be written among the photos or masks in {given}. Choose another --out."
                )
        for part in parts:
            if part.exists() and not self.receipts.is_dir():
                raise InputError(f"{part} exists and is not from an inspection. Choose another --out.")
        self._check_unedited(self._receipt("coco"))

    def finished(self, photo: Photo, fingerprint: str) -> dict[str, Any] | None:
        """The receipt of an earlier run with the same model, settings and files, if all its results are there."""
        receipt = self._receipt(photo.key)
        if receipt.get("fingerprint") == fingerprint and all((self.root / name).exists() for name in receipt["files"]):
            return receipt
        self._check_unedited(receipt)
        return None

    def discard(self, photo: Photo) -> None:
        """Remove what an earlier run made of a photo, since it would pass for this run's."""
        names = self._receipt(photo.key).get("files", ())
        (self.receipts / f"{photo.key}.json").unlink(missing_ok=True)
        shutil.rmtree(self.root / "report" / photo.key, ignore_errors=True)
        for path in (self.root / name for name in names):
            if path.resolve().is_relative_to(self.root.resolve()):
                path.unlink(missing_ok=True)

    def write_photo(self, photo: Photo, found: Inspection, maps: Maps, fingerprint: str) -> dict[str, Any]:
        """``maps`` are those that a model or masks gave, without any depth that was measured."""
        size = found.photo.shape[:2]
        write_maps(self.root / "masks", photo.name, found.layers, maps)
        labelme = self.root / "labelme" / f"{photo.name}.json"
        way_back = Path(os.path.relpath(photo.path.resolve(), labelme.parent.resolve())).as_posix()
        write_text(labelme, json.dumps(labelme_document(found, way_back)))
        editable = [labelme, *(map_path(self.root / "masks", maps, task, photo.name) for task in maps)]

        preview = Preview(found)
        pictures = {task_path(self.root / "overlays", maps, task, f"{photo.name}.jpg"): task for task in maps}
        for path, task in pictures.items():
            write_picture(path, preview.overlay(task))
        shown = preview.write(self.root / "report" / photo.key)
        record = {
            "photo": photo.shown,
            "width": size[1],
            "height": size[0],
            "pictures": f"report/{photo.key}",
            "depth_range_m": preview.depth_span and list(map(rounded, preview.depth_span)),
            "camera": found.camera._asdict(),
            "components": [
                one._replace(damaged_share=rounded(one.damaged_share))._asdict() for one in found.components
            ],
            "damage_states": found.damage_states,
            "defects": [
                {**defect.record(), "outline": [ring.ravel().tolist() for ring in defect.region.outline]}
                for defect in found.defects
            ],
        }
        codes = [run_length_code(defect.region, size) for defect in found.defects]
        files = [path.relative_to(self.root).as_posix() for path in (*editable, *pictures, *shown)]
        return self._write_receipt(
            photo.key, editable, fingerprint=fingerprint, files=files, record=record, codes=codes
        )

    def write_summary(self, receipts: Sequence[dict[str, Any]], classes: Sequence[str], **facts: Any) -> None:
        photos = [receipt["record"] for receipt in receipts]
        document = {"format": FORMAT, "version": FORMAT_VERSION, **facts, "photos": photos}
        write_text(self.root / "inspection.json", json.dumps(document, allow_nan=False))
        write_text(self.root / "defects.csv", defects_csv(photos))
        write_text(self.root / "report.html", report_page(document))
        (self.receipts / "coco.json").unlink(missing_ok=True)
        coco = coco_document(photos, (receipt["codes"] for receipt in receipts), classes)
        write_text(self.root / "coco.json", json.dumps(coco))
        self._write_receipt("coco", [self.root / "coco.json"])

    def _receipt(self, key: str) -> dict[str, Any]:
        try:
            return json.loads((self.receipts / f"{key}.json").read_bytes())
        except FileNotFoundError, NotADirectoryError, ValueError:
            return {}

    def _write_receipt(self, key: str, editable: Sequence[Path], **entries: Any) -> dict[str, Any]:
        receipt = {
            **entries,
            "digests": {path.relative_to(self.root).as_posix(): file_digest(path) for path in editable},
        }
        write_text(self.receipts / f"{key}.json", json.dumps(receipt))
        return receipt

    def _check_unedited(self, receipt: dict[str, Any]) -> None:
        for name, digest in receipt.get("digests", {}).items():
            if (path := self.root / name).is_file() and file_digest(path) != digest:
                raise InputError(f"{path} was edited, and this run would replace it. Choose another --out.")
