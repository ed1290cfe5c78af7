"""Inspects a folder of photos, and says what came of it."""

import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from mmseg_shm.errors import InputError
from mmseg_shm.inference.card import describe_kinds
from mmseg_shm.inspection.batch import FolderInspection, Outcome, depth_files, list_photos
from mmseg_shm.inspection.inspector import Gauge
from mmseg_shm.inspection.models import Models
from mmseg_shm.inspection.results.folder import ResultsFolder
from mmseg_shm.inspection.sources import GivenMasks, MaskSource


class Inputs(NamedTuple):
    """Either ``models`` or ``masks``, whose values the ``classes`` name."""

    photos: Path
    models: Sequence[Path] = ()
    masks: Path | None = None
    classes: Sequence[str] = ()
    depth: Path | None = None
    depth_unit: str = "mm"


def inspect_photos(inputs: Inputs, gauge: Gauge, out: Path, device: str | None = None) -> None:
    others = [folder for folder in (inputs.masks, inputs.depth) if folder]
    results = ResultsFolder(out, [inputs.photos, *others])
    beside_masks = inputs.masks is not None and inputs.masks.resolve() == inputs.photos.resolve()
    photos, root = list_photos(inputs.photos, [out, *others], beside_masks)
    depths = depth_files(inputs.depth, inputs.depth_unit, photos, root) if inputs.depth else {}
    source: MaskSource
    if inputs.masks:
        source = GivenMasks(inputs.masks, [photo.path for photo in photos], root, inputs.classes, gauge.rules.choices)
    else:
        source = Models.open(inputs.models, gauge.rules.choices, device)
    print(f"Classes: {describe_kinds(source.layers)}. --kind NAME=KIND changes one.")

    outcome = FolderInspection(source, gauge, results, depths).run(photos)
    _print_outcome(outcome, out)
    if outcome.failures:
        print(*outcome.failures, sep="\n", file=sys.stderr)
        raise InputError(f"{len(outcome.failures)} of {len(photos)} photos could not be inspected.")


def _print_outcome(outcome: Outcome, out: Path) -> None:
    defects = [defect for photo in outcome.photos for defect in photo["defects"]]
    reused = f" ({outcome.reused} from an earlier run)" if outcome.reused else ""
    print(f"Inspected {len(outcome.photos)} photos{reused}.")
    print(f"Found {len(defects)} defects. Open {out / 'report.html'}")
    if scales := [defect["mm_per_px"] for defect in defects if defect["mm_per_px"]]:
        print(f"A pixel is typically {median(scales):.3g} mm. If that is wrong, so is the distance, unit or lens.")
    if unscaled := sum(defect["scale_source"] == "none" for defect in defects):
        print(f"{unscaled} have no scale, so their sizes are in pixels. See --mm-per-px, --distance and --depth.")
