"""Inspects a folder of photos, and says what came of it."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from mmseg_shm.errors import InputError
from mmseg_shm.inference.card import describe_kinds
from mmseg_shm.inspection.batch import FolderInspection, depth_files
from mmseg_shm.inspection.gauge import Gauge
from mmseg_shm.inspection.models import Models
from mmseg_shm.inspection.photos import Listing, list_photos
from mmseg_shm.inspection.results.folder import check_is_free, results_below
from mmseg_shm.inspection.results.ledger import Ledger
from mmseg_shm.inspection.scales import read_scales
from mmseg_shm.inspection.sources import GivenMasks, MaskSource


class Inputs(NamedTuple):
    """Either ``models`` or ``masks``, whose values the ``classes`` name. With neither, the ready model looks."""

    photos: Path
    models: Sequence[Path] = ()
    masks: Path | None = None
    classes: Sequence[str] = ()
    depth: Path | None = None
    depth_unit: str = "mm"
    scales: Path | None = None
    about: Mapping[str, str] = {}
    float32: bool = False


def inspect_photos(inputs: Inputs, gauge: Gauge, out: Path, device: str | None = None) -> None:
    job = _prepare(inputs, gauge, out, device)
    print(f"Classes: {describe_kinds(job.source.layers)}. --kind NAME=KIND changes one.")
    with job.ledger.opened():
        document, reused, failures = job.run()
    if document:
        _print_outcome(document, reused, out)
    else:
        print(f"The earlier results in {out} are as they were.")
    if job.listing.skipped:
        print(f"{len(job.listing.skipped)} files were not inspected:", *job.listing.skipped, sep="\n  ")
    if failures:
        print(*failures, sep="\n", file=sys.stderr)
        raise InputError(f"{len(failures)} of {len(job.listing.photos)} photos could not be inspected.")


def inspect_share(inputs: Inputs, gauge: Gauge, out: Path, device: str | None, rank: int, ranks: int) -> None:
    """One rank's photos. A plain run then takes over their results, tries any that failed, and writes the report."""
    job = _prepare(inputs, gauge, out, device)
    with job.ledger.opened(rank):
        tried, failures = job.stage(job.listing.photos[rank::ranks])
    print(f"Rank {rank} inspected {tried - len(failures)} photos.")


def _prepare(inputs: Inputs, gauge: Gauge, out: Path, device: str | None) -> FolderInspection:
    others = [folder for folder in (inputs.masks, inputs.depth) if folder]
    check_is_free(out, [inputs.photos, *others])
    beside_masks = inputs.masks is not None and inputs.masks.resolve() == inputs.photos.resolve()
    listing = list_photos(inputs.photos, [*others, *results_below(inputs.photos)], beside_masks)
    depths = depth_files(inputs.depth, inputs.depth_unit, listing) if inputs.depth else {}
    scales = read_scales(inputs.scales, listing.photos, listing.root) if inputs.scales else {}
    source = _source(inputs, listing, gauge, device)
    return FolderInspection(source, gauge, Ledger(out), listing, depths, scales, inputs.about)


def _source(inputs: Inputs, listing: Listing, gauge: Gauge, device: str | None) -> MaskSource:
    if not inputs.masks:
        return Models.open(inputs.models, gauge.rules.choices, device, inputs.float32)
    if part := next((photo for photo in listing.photos if photo.is_part), None):
        raise InputError(f"{part.path} is an orthophoto that is read in windows, which masks are not. Use a model.")
    paths = [photo.path for photo in listing.photos]
    return GivenMasks(inputs.masks, paths, listing.root, inputs.classes, gauge.rules.choices)


def _print_outcome(document: dict[str, Any], reused: int, out: Path) -> None:
    defects = [defect for photo in document["photos"] for defect in photo["defects"]]
    print(f"Inspected {len(document['photos'])} photos{f' ({reused} from an earlier run)' if reused else ''}.")
    distinct = len({defect["defect"] for defect in defects})
    repeated = f", in {len(defects)} sightings" if distinct < len(defects) else ""
    print(f"Found {distinct} defects{repeated}. Open {out / 'report.html'}")
    if scales := [defect["mm_per_px"] for defect in defects if defect["mm_per_px"]]:
        print(f"A pixel is typically {median(scales):.3g} mm. If that is wrong, so is the distance, unit or lens.")
    if unscaled := sum(defect["scale_source"] == "none" for defect in defects):
        print(f"{unscaled} have no scale, so their sizes are in pixels. See --mm-per-px, --distance and --scales.")
    if alone := document["unregistered"]:
        print(f"{len(alone)} photos with findings overlap no other, or could not be registered. See the report.")
