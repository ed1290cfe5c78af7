"""From a photo's masks to its defects and the condition of its components."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.images import value_counts
from mmseg_shm.inspection.centre_line import Branch, centre_lines
from mmseg_shm.inspection.findings import ComponentCondition, Defect
from mmseg_shm.inspection.regions import Region, Regions
from mmseg_shm.inspection.rules import COMPONENT, CRACK, CRACK_OR_SPALL, REBAR, SPALL, Rules, severity
from mmseg_shm.inspection.scale import PIXELS, Scale
from mmseg_shm.inspection.sizes import SAMPLED_PIXELS, area_sizes, direction, line_sizes
from mmseg_shm.inspection.width import measure_widths
from mmseg_shm.layers import Layer
from mmseg_shm.pictures import Maps

MAX_DEFECTS = 10_000  # Of one class in one photo.
THIN = 5  # A thin region is this many times as long as it is thick.
LEAST_HOST_SHARE = 0.2  # Of a defect's pixels.


class Components:
    """All layers' components in one map, where 0 is none and ``names[0]`` is 1."""

    def __init__(self, layers: Sequence[Layer], maps: Maps, rules: Rules) -> None:
        self.names: list[str] = []
        self.map: np.ndarray | None = None
        for layer in layers:
            numbers = np.zeros(256, np.uint8)
            for index, kind in enumerate(rules.kinds(layer)):
                if kind == COMPONENT:
                    self.names += [layer.classes[index]] * (layer.classes[index] not in self.names)
                    numbers[index] = self.names.index(layer.classes[index]) + 1
            if numbers.any():
                own = cv2.LUT(maps[layer.name], numbers)
                self.map = own if self.map is None else cv2.copyTo(own, own, self.map)
        self.pixels = np.zeros(256) if self.map is None else value_counts(self.map)

    def host(self, region: Region) -> dict[str, Any]:
        if self.map is None:
            return {}
        counts = np.bincount(self.map[region.pixels[:, 1], region.pixels[:, 0]], minlength=2)
        host = int(counts[1:].argmax()) + 1
        if counts[host] < LEAST_HOST_SHARE * len(region.pixels):
            return {}
        return {"component": self.names[host - 1], "component_share": float(counts[host] / self.pixels[host])}

    def conditions(self, defects: Sequence[Defect]) -> list[ComponentCondition]:
        if self.map is None:
            return []
        damaged = np.zeros(self.map.shape, bool)  # A pixel counts once, however many defects overlap on it.
        for defect in defects:
            damaged[defect.region.pixels[:, 1], defect.region.pixels[:, 0]] = True
        shares = np.bincount(self.map[damaged], minlength=256) / np.maximum(self.pixels, 1)
        conditions = []
        for number, name in enumerate(self.names, 1):
            states = [defect.condition_state for defect in defects if defect.component == name]
            worst = max(states, key=severity, default=None)
            conditions.append(
                ComponentCondition(name, int(self.pixels[number]), float(shares[number]), len(states), worst)
            )
        return [condition for condition in conditions if condition.pixels]


def measure(
    photo: np.ndarray, layers: Sequence[Layer], maps: Maps, scale: Scale | None, rules: Rules, min_area: int
) -> tuple[list[Defect], list[ComponentCondition]]:
    """Defects are numbered from 1, the worst first."""
    grey, components = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), Components(layers, maps, rules)
    defects = []
    for layer in layers:
        for name, kind, region, branches in _regions(layer, maps[layer.name], rules, min_area):
            facts = {**_sizes(region, branches, grey, scale), **components.host(region)}
            defect = Defect(0, name, kind, layer.name, region, **facts)
            defects.append(replace(defect, condition_state=rules.state(kind, *_rated_size(defect))))
    defects.sort(key=lambda defect: (-severity(defect.condition_state), -len(defect.region.pixels)))
    defects = [replace(defect, id=number) for number, defect in enumerate(defects, 1)]
    return defects, components.conditions(defects)


def _regions(
    layer: Layer, classes: np.ndarray, rules: Rules, min_area: int
) -> Iterator[tuple[str, str, Region, list[Branch] | None]]:
    """Each defect's class, kind, pixels and, if it is thin, centre line."""
    kinds, counts = rules.kinds(layer), value_counts(classes)
    for index, (name, kind) in enumerate(zip(layer.classes, kinds, strict=True)):
        if kind in (None, COMPONENT) or counts[index] < min_area:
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
