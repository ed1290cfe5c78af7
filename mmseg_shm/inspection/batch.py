"""Inspects every photo of a folder, and picks up where a killed run stopped."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.inspector import Gauge
from mmseg_shm.inspection.results.folder import RECEIPTS, Photo, ResultsFolder
from mmseg_shm.inspection.sources import MaskSource, write_layers
from mmseg_shm.io.camera import Camera
from mmseg_shm.io.images import find_images, output_names, read_photo
from mmseg_shm.io.labels.depth import METRES_PER_UNIT, DepthFile
from mmseg_shm.io.maps import check_same_aspect
from mmseg_shm.io.pairing import depth_index, without_masks
from mmseg_shm.io.progress import track
from mmseg_shm.kinds import is_defect, named_kinds
from mmseg_shm.layers import to_metainfo

Receipt = dict[str, Any]


class Outcome(NamedTuple):
    photos: list[dict[str, Any]]  # As in inspection.json.
    reused: int
    failures: list[str]


def list_photos(given: Path, others: Sequence[Path], beside_masks: bool = False) -> tuple[list[Photo], Path]:
    """The photos, and the folder below which they are named. ``others`` and earlier results are passed over."""
    if not given.exists():
        raise InputError(f"There is no photo or folder {given}. Check the path.")
    paths, root = [given], given.parent
    if given.is_dir():
        earlier = [marker.parent for marker in given.rglob(RECEIPTS)]
        paths, root = find_images(given, [*others, *earlier]), given
    paths = without_masks(paths) if beside_masks else paths
    # A name that is not UTF-8 could not be written into a page or a spreadsheet.
    shown = (os.fsencode(path.relative_to(root).as_posix()).decode(errors="backslashreplace") for path in paths)
    return list(map(Photo, output_names(paths, root), shown, paths, strict=True)), root


def depth_files(folder: Path, unit: str, photos: Sequence[Photo], root: Path) -> dict[Photo, DepthFile]:
    index = depth_index(folder)
    found = {photo: index.find(photo.path.relative_to(root)) for photo in photos}
    if not any(found.values()):
        raise InputError(f"No file in {folder} has the name of a photo, such as {photos[0].shown}. Rename them.")
    return {photo: DepthFile(path, METRES_PER_UNIT[unit]) for photo, path in found.items() if path}


@dataclass
class FolderInspection:
    source: MaskSource
    gauge: Gauge
    results: ResultsFolder
    depths: dict[Photo, DepthFile]

    def run(self, photos: Sequence[Photo]) -> Outcome:
        """A photo that fails is reported, and the others are done all the same."""
        settings = self._settings()
        fingerprints = {photo: self._fingerprint(photo, settings) for photo in photos}
        receipts = {photo: self.results.finished(photo, fingerprints[photo]) for photo in photos}
        pending = [photo for photo in photos if not receipts[photo]]
        self.results.receipts.mkdir(parents=True, exist_ok=True)
        for photo in pending:
            self.results.discard(photo)
        write_layers(self.results.root / "masks", self.source)

        failures: dict[Photo, str] = {}
        jobs: dict[Photo, Future[Receipt]] = {}
        # One photo is measured and written while the model looks at the next.
        with ThreadPoolExecutor(1) as finisher:
            last: Future[Receipt] | None = None
            for photo in track(pending, "Inspecting"):
                try:
                    segmented = self._segment(photo)
                except InputError as error:
                    failures[photo] = str(error)
                    continue
                if last and not isinstance(last.exception(), InputError):
                    last.result()
                last = jobs[photo] = finisher.submit(self._finish, photo, fingerprints[photo], *segmented)
        for photo, job in jobs.items():
            if isinstance(job.exception(), InputError):
                failures[photo] = f"{photo.path} was not measured. {job.exception()}"
            else:
                receipts[photo] = job.result()

        done = [receipt for receipt in receipts.values() if receipt]
        messages = [
            os.fsencode(failures[photo]).decode(errors="backslashreplace") for photo in photos if photo in failures
        ]
        layers = to_metainfo(self.source.layers, False)["layers"]
        self.results.write_summary(done, self.defect_classes(), settings=settings, layers=layers, failures=messages)
        return Outcome([receipt["record"] for receipt in done], len(photos) - len(pending), messages)

    def defect_classes(self) -> list[str]:
        return [name for name, kind in named_kinds(self.source.layers) if is_defect(kind)]

    def _settings(self) -> dict[str, Any]:
        gauge = asdict(self.gauge)
        limits = self.gauge.rules.limits.items()
        gauge["rules"]["limits"] = {
            kind: {name: mm for name, mm in one._asdict().items() if mm < np.inf} for kind, one in limits
        }
        return {"program": f"mmseg-shm {version('mmseg-shm')}", **self.source.identity(), **gauge}

    def _fingerprint(self, photo: Photo, settings: dict[str, Any]) -> str:
        depth = self.depths.get(photo)
        paths = [photo.path, *self.source.files(photo.path), *([depth.path] if depth else [])]
        stamps = [(path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None for path in paths]
        facts = [settings, to_metainfo(self.source.layers, False), photo.name, stamps, depth and depth.step]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def _segment(self, photo: Photo) -> tuple[np.ndarray, Camera, dict[str, np.ndarray], np.ndarray | None]:
        camera, pixels, depth = self.gauge.camera(photo.path, photo in self.depths), read_photo(photo.path), None
        if file := self.depths.get(photo):
            depth = file.read()
            check_same_aspect(file.path, depth.shape, pixels.shape[:2], photo.path)
        return pixels, camera, self.source.maps(photo.path, pixels, camera.focal_px(pixels.shape[:2])), depth

    def _finish(
        self,
        photo: Photo,
        fingerprint: str,
        pixels: np.ndarray,
        camera: Camera,
        maps: dict[str, np.ndarray],
        depth: np.ndarray | None,
    ) -> Receipt:
        found = self.gauge.inspect(pixels, camera, self.source.layers, maps, depth)
        return self.results.write_photo(photo, found, maps, fingerprint)
