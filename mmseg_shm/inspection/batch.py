"""Inspects every photo of a folder, and picks up where a killed run stopped."""

import hashlib
import json
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mmseg_shm.errors import InputError, is_out_of_memory
from mmseg_shm.inference.segmenter import Prediction
from mmseg_shm.inspection.gauge import Gauge
from mmseg_shm.inspection.measure.scale import Mapped
from mmseg_shm.inspection.photos import Listing, Photo, as_text
from mmseg_shm.inspection.results.exchange import EARLIER
from mmseg_shm.inspection.results.folder import LABELS, SUMMARY, check_same_photos, stage_summary, write_reviewed
from mmseg_shm.inspection.results.ledger import REPORT, Ledger, Receipt
from mmseg_shm.inspection.results.photo_files import last_number, with_earlier_numbers, write_photo
from mmseg_shm.inspection.results.stored import FORMAT, FORMAT_VERSION, StoredResults
from mmseg_shm.inspection.review.decisions import read_review
from mmseg_shm.inspection.review.reviewed import Reviewed
from mmseg_shm.inspection.sources import MaskSource
from mmseg_shm.inspection.views.overlaps import link_views
from mmseg_shm.io.camera import Camera, time_taken
from mmseg_shm.io.files import relative_path
from mmseg_shm.io.geotiff import millimetre_steps
from mmseg_shm.io.images import pixel_digest
from mmseg_shm.io.labels.depth import METRES_PER_UNIT, DepthFile
from mmseg_shm.io.maps import check_same_aspect
from mmseg_shm.io.pairing import depth_index
from mmseg_shm.io.progress import track, usable_cores
from mmseg_shm.kinds import is_defect, named_kinds
from mmseg_shm.layers import to_metainfo

# Photos that are measured at once. Large ones are measured alone on a small machine, to bound its memory.
MOST_FINISHERS, PIXELS_PER_FINISHER = 4, 12_000_000


class Outcome(NamedTuple):
    document: dict[str, Any] | None  # As in inspection.json. None if the earlier results were left alone.
    reused: int
    failures: list[str]


class _Loaded(NamedTuple):
    pixels: np.ndarray
    camera: Camera
    depth: np.ndarray | None


def depth_files(folder: Path, unit: str, listing: Listing) -> dict[Photo, DepthFile]:
    index, photos = depth_index(folder), listing.photos
    found = {photo: index.find(photo.path.relative_to(listing.root)) for photo in photos}
    if not any(found.values()):
        raise InputError(f"No file in {folder} has the name of a photo, such as {photos[0].shown}. Rename them.")
    return {photo: DepthFile(path, METRES_PER_UNIT[unit]) for photo, path in found.items() if path}


@dataclass
class FolderInspection:
    """``scales`` replaces the gauge's for some photos. ``about`` names the structure, the inspector and the date."""

    source: MaskSource
    gauge: Gauge
    ledger: Ledger
    listing: Listing
    depths: Mapping[Photo, DepthFile] = field(default_factory=dict)
    scales: Mapping[Path, Mapping[str, float]] = field(default_factory=dict)
    about: Mapping[str, str] = field(default_factory=dict)

    def stage(self, photos: Sequence[Photo]) -> tuple[int, dict[Photo, str]]:
        """Does those that no earlier run has. Returns their number, and why any failed."""
        check_same_photos(self.ledger, self._digests)
        pending = [photo for photo in photos if not self.ledger.finished(photo.key, self._fingerprint(photo))]
        if pending:
            self.ledger.check_unedited([SUMMARY, REPORT, *(photo.key for photo in pending)])
        failures = {}
        for photo, job in self._jobs(pending):
            try:
                job.result()
            except Exception as error:
                if not isinstance(error, InputError) and not is_out_of_memory(error):
                    raise
                cause = (
                    str(error)
                    if isinstance(error, InputError)
                    else "It needs more memory than is free. Cut it into parts."
                )
                failures[photo] = as_text(
                    cause if str(photo.path) in cause else f"{photo.path} was not inspected. {cause}"
                )
        return len(pending), failures

    def run(self) -> Outcome:
        """A photo that fails is reported, and keeps any results that it had."""
        ledger, photos = self.ledger, self.listing.photos
        read_review(ledger.root)  # A damaged one should stop the run before the work.
        pending, failures = self.stage(photos)
        if len(failures) == len(photos) and (ledger.root / "inspection.json").exists():
            return Outcome(None, 0, list(failures.values()))

        receipts = {}
        for photo in photos:
            if receipt := ledger.finished(photo.key, self._fingerprint(photo)):
                receipts[photo] = receipt
            elif "name" in (receipt := ledger.receipts.get(photo.key, {})).get("record", {}):
                receipts[photo] = {**receipt, "record": {**receipt["record"], EARLIER: True}}
                failures[photo] += " Its findings here are those of an earlier run."
        document = self._stage_summary(receipts, list(failures.values()))
        fresh = [photo.key for photo, receipt in receipts.items() if receipt is ledger.staged.get(photo.key)]
        kept = {SUMMARY, REPORT, *(photo.key for photo in photos)}
        dropped = [key for key in ledger.receipts if key not in kept and not key.startswith(LABELS)]
        if changed := ledger.changed(SUMMARY):
            ledger.check_unedited([REPORT])
        ledger.commit([*fresh, *changed], dropped)
        write_reviewed(ledger, Reviewed(StoredResults(ledger.root, document)))
        ledger.clear_staging()
        return Outcome(document, len(photos) - pending, list(failures.values()))

    def _stage_summary(self, receipts: dict[Photo, Receipt], failures: list[str]) -> dict[str, Any]:
        records = [receipt["record"] for receipt in receipts.values()]
        earlier = self.ledger.receipts.get(SUMMARY, {})
        previews = [self.ledger.place_of(photo.key, f"report/{photo.key}/photo.jpg") for photo in receipts]
        links = link_views(records, previews, earlier.get("links"))
        metainfo = to_metainfo(self.source.layers, self.source.has_depth)
        about = {**earlier.get("about", {}), **self.about}
        document = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "about": about,
            "settings": self._settings,
            "layers": metainfo["layers"],
            "failures": failures,
            "skipped": self.listing.skipped,
            "overlaps": links["overlaps"],
            "registered": links["registered"],
            "unregistered": links["unregistered"],
            "photos": records,
        }
        classes = [name for name, kind in named_kinds(self.source.layers) if is_defect(kind)]
        stage_summary(self.ledger, document, list(receipts.values()), metainfo, classes, links=links, about=about)
        return document

    @cached_property
    def _digests(self) -> dict[Photo, str]:
        return {photo: photo.digest() for photo in self.listing.photos}

    @cached_property
    def _settings(self) -> dict[str, Any]:
        gauge = asdict(self.gauge)
        limits = self.gauge.rules.limits.items()
        gauge["rules"]["limits"] = {
            kind: {name: mm for name, mm in one._asdict().items() if mm < np.inf} for kind, one in limits
        }
        return {"program": f"mmseg-shm {version('mmseg-shm')}", **self.source.identity(), **gauge}

    def _fingerprint(self, photo: Photo) -> str:
        depth = self.depths.get(photo)
        paths = [photo.path, *self.source.files(photo.path), *([depth.path] if depth else [])]
        stamps = [(path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None for path in paths]
        facts = [self._settings, to_metainfo(self.source.layers, False), photo.name, stamps, depth and depth.step]
        place = relative_path(photo.path, self.ledger.root)
        return hashlib.sha256(json.dumps([*facts, self.scales.get(photo.path), place]).encode()).hexdigest()

    def _jobs(self, photos: Sequence[Photo]) -> Iterator[tuple[Photo, Future]]:
        """While the model looks at one photo, the next is decoded, and earlier ones are measured and written."""
        workers = min(usable_cores(), MOST_FINISHERS)
        with ThreadPoolExecutor(1) as loader, ThreadPoolExecutor(workers) as finishers:
            loads = (loader.submit(self._load, photo) for photo in photos)
            loading, finishing = next(loads, None), deque[tuple[Photo, Future, int]]()
            for photo in track(photos, "Inspecting"):
                assert loading
                loaded, loading, segmented, area = loading, next(loads, None), Future[Prediction](), 0
                try:
                    pixels, camera, _ = loaded.result()
                    area = pixels.shape[0] * pixels.shape[1]
                    segmented.set_result(self.source.segment(photo.path, pixels, camera.focal_px(pixels.shape[:2])))
                except Exception as error:
                    segmented.set_exception(error)
                while finishing and (
                    len(finishing) == workers or area + sum(job[2] for job in finishing) > workers * PIXELS_PER_FINISHER
                ):
                    yield finishing.popleft()[:2]
                finishing.append((photo, finishers.submit(self._finish, photo, loaded, segmented), area))
            for job in finishing:
                yield job[:2]

    def _gauge_for(self, photo: Photo) -> Gauge:
        if scale := self.scales.get(photo.path):
            return replace(self.gauge, mm_per_px=scale.get("mm_per_px"), distance_m=scale.get("distance_m"))
        return self.gauge

    def _load(self, photo: Photo) -> _Loaded:
        camera = Camera() if photo.window else self._gauge_for(photo).camera(photo.path, photo in self.depths)
        pixels, depth = photo.read(), None
        if file := self.depths.get(photo):
            depth = file.read()
            check_same_aspect(file.path, depth.shape, pixels.shape[:2], photo.path)
        return _Loaded(pixels, camera, depth)

    def _finish(self, photo: Photo, loaded: Future[_Loaded], segmented: Future[Prediction]) -> None:
        (pixels, camera, depth), (maps, _, confidence) = loaded.result(), segmented.result()
        gauge, scale = self._gauge_for(photo), None
        if photo.window and not gauge.mm_per_px:
            homography = block_diag(millimetre_steps(photo.path, photo.window), 1)
            scale = Mapped(source="geotiff", error=gauge.rules.scale_errors["mm_per_px"], homography=homography)
        found = gauge.inspect(pixels, camera, self.source.layers, maps, depth, confidence, scale)
        if earlier := self.ledger.receipts.get(photo.key, {}).get("record", {}):
            found = with_earlier_numbers(found, earlier)
        record, codes = write_photo(self.ledger.begin(photo.key), self.ledger.root, photo, found, maps)
        record.update(digest=self._digests[photo], pixel_digest=pixel_digest(pixels))
        record["last_id"] = max(last_number(earlier), last_number(record))
        taken = None if photo.window else time_taken(photo.path)
        record["taken"] = taken and taken.date().isoformat()
        self.ledger.seal(photo.key, fingerprint=self._fingerprint(photo), record=record, codes=codes)
