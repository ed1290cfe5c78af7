"""From a photo's masks to its defects and the condition of its components."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.findings import ComponentCondition, Defect
from mmseg_shm.inspection.measure.centre_line import Branch, centre_lines
from mmseg_shm.inspection.measure.members import Members
from mmseg_shm.inspection.measure.regions import Region, Regions
from mmseg_shm.inspection.measure.scale import PIXELS, Scale
from mmseg_shm.inspection.measure.sizes import SAMPLED_PIXELS, area_sizes, direction, line_sizes
from mmseg_shm.inspection.measure.width import measure_widths
from mmseg_shm.inspection.rules import Rules, severity
from mmseg_shm.io.maps import Maps, value_counts
from mmseg_shm.kinds import CRACK, CRACK_OR_SPALL, REBAR, SPALL, is_defect
from mmseg_shm.layers import Layer

MAX_DEFECTS = 10_000  # Of one class in one photo.
THIN = 5  # A thin region is this many times as long as it is thick.


def measure(
    photo: np.ndarray, layers: Sequence[Layer], maps: Maps, scale: Scale | None, rules: Rules, min_area: int
) -> tuple[list[Defect], list[ComponentCondition], dict[str, float]]:
    """Defects are numbered from 1, the worst first."""
    grey, members = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), Members(layers, maps)
    defects = []
    for layer in layers:
        for name, kind, region, branches in _regions(layer, maps[layer.name], min_area):
            facts = {**_sizes(region, branches, grey, scale), **members.around(region)}
            defect = Defect(0, name, kind, layer.name, region, **facts)
            defects.append(replace(defect, condition_state=rules.state(kind, *_rated_size(defect))))
    defects.sort(key=lambda defect: (-severity(defect.condition_state), -len(defect.region.pixels)))
    defects = [replace(defect, id=number) for number, defect in enumerate(defects, 1)]
    return defects, members.conditions(defects), members.state_shares()


def _regions(
    layer: Layer, classes: np.ndarray, min_area: int
) -> Iterator[tuple[str, str, Region, list[Branch] | None]]:
    """Each defect's class, kind, pixels and, if it is thin, centre line."""
    kinds, counts = layer.kinds, value_counts(classes)
    for index, (name, kind) in enumerate(zip(layer.classes, kinds, strict=True)):
        if not is_defect(kind) or counts[index] < min_area:
            continue
        members = np.arange(256) == index
        if kind in (SPALL, CRACK_OR_SPALL):  # In one layer, a bar's pixels are missing from the spall that bares it.
            members[: len(kinds)] |= [other == REBAR for other in kinds]
        regions = Regions(cv2.LUT(classes, members.view(np.uint8)), min_area)
        if len(regions) > MAX_DEFECTS:
            raise InputError(f"It has {len(regions)} pieces of '{name}'; the limit is {MAX_DEFECTS}. Raise --min-area.")
        found = [one for one in regions.extract() if (classes[one.pixels[:, 1], one.pixels[:, 0]] == index).any()]
        is_thin = [kind == CRACK or (kind != SPALL and len(one.pixels) >= THIN * one.thickness**2) for one in found]
        lines = iter(centre_lines(regions, [one for one, thin in zip(found, is_thin, strict=True) if thin]))
        for region, thin in zip(found, is_thin, strict=True):
            own_kind = (CRACK if thin else SPALL) if kind == CRACK_OR_SPALL else str(kind)
            yield name, own_kind, region, next(lines) if thin else None


def _sizes(region: Region, branches: list[Branch] | None, grey: np.ndarray, scale: Scale | None) -> dict[str, Any]:
    surface = scale.surface_at(region.some_pixels(SAMPLED_PIXELS)) if scale else None
    sizes: dict[str, Any] = {"scale_source": surface.source, "tilt_deg": surface.tilt_deg} if surface else {}
    surfaces = {"px": PIXELS, "mm": surface} if surface else {"px": PIXELS}
    for unit, on in surfaces.items():
        sizes |= area_sizes(region, on, unit)
    if branches:
        widths = measure_widths(grey, branches)
        sizes["direction_deg"] = direction(branches)
        for unit, on in surfaces.items():
            sizes |= line_sizes(branches, widths, on, unit)
    return sizes


def _rated_size(defect: Defect) -> tuple[float, float]:
    """The least and the most that the deciding size may be, in millimetres."""
    size = defect.max_width_mm if defect.kind == CRACK else defect.diameter_mm
    if size:
        return size.value - size.error, size.value + size.error
    return 0.0, defect.width_below_mm or math.inf
