"""From a photo's masks to its defects and the condition of its components."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.findings import ComponentCondition, Defect, badness
from mmseg_shm.inspection.measure.centre_line import centre_lines
from mmseg_shm.inspection.measure.joining import with_gaps_closed
from mmseg_shm.inspection.measure.members import Members
from mmseg_shm.inspection.measure.quantities import with_quantities
from mmseg_shm.inspection.measure.regions import Region, Regions
from mmseg_shm.inspection.measure.scale import PIXELS, Scale
from mmseg_shm.inspection.measure.sizes import (
    SAMPLED_PIXELS,
    Course,
    Stretches,
    area_sizes,
    direction,
    line_sizes,
    stretches_on,
)
from mmseg_shm.inspection.measure.splitting import is_thin, thin_parts
from mmseg_shm.inspection.measure.width import Widths, trace
from mmseg_shm.inspection.rules import Rules
from mmseg_shm.io.maps import Maps, value_counts
from mmseg_shm.kinds import CRACK, CRACK_OR_SPALL, REBAR, SPALL, is_defect
from mmseg_shm.layers import Layer

MAX_DEFECTS = 10_000  # Of one class in one photo.
MAX_SIDE = 32_000  # Pixels. OpenCV reads between the pixels of no larger picture.


def measure(
    photo: np.ndarray, layers: Sequence[Layer], maps: Maps, scale: Scale | None, rules: Rules, min_area: int
) -> tuple[list[Defect], list[ComponentCondition], dict[str, float]]:
    """Defects are numbered from 1, the worst first."""
    if max(photo.shape) > MAX_SIDE:
        raise InputError(f"It is {max(photo.shape)} pixels long; the limit is {MAX_SIDE}. Cut it into parts.")
    grey, members = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), Members(layers, maps)
    found = []
    for layer in layers:
        for name, kind, region, course in _regions(layer, maps[layer.name], grey, min_area):
            defect = Defect(0, name, kind, layer.name, region, **members.around(region))
            found.append(_sized(defect, course, scale, rules))
    defects = with_quantities(found, grey.shape, rules.limits.get(CRACK))
    defects.sort(key=lambda defect: badness(defect.record()), reverse=True)
    defects = [replace(defect, id=number) for number, defect in enumerate(defects, 1)]
    return defects, members.conditions(defects), members.state_shares()


def _regions(
    layer: Layer, classes: np.ndarray, grey: np.ndarray, min_area: int
) -> Iterator[tuple[str, str, Region, Course | None]]:
    """Each defect's class, kind, pixels and, if it is thin, course."""
    counts = value_counts(classes)
    for index, (name, class_kind) in enumerate(zip(layer.classes, layer.kinds, strict=True)):
        if not is_defect(class_kind) or counts[index] < min_area:
            continue
        members = np.arange(256) == index
        if class_kind in (
            SPALL,
            CRACK_OR_SPALL,
        ):  # In one layer, a bar's pixels are missing from the spall that bares it.
            members[: len(layer.kinds)] |= [other == REBAR for other in layer.kinds]
        mask = cv2.LUT(classes, members.view(np.uint8))
        if (count := len(Regions(mask, min_area))) > MAX_DEFECTS:
            raise InputError(f"It has {count} pieces of '{name}'; the limit is {MAX_DEFECTS}. Raise --min-area.")
        masks = {class_kind: mask}
        if class_kind == CRACK_OR_SPALL:
            cracks = thin_parts(mask, min_area)
            masks = {CRACK: cracks, SPALL: mask - cracks}
        for kind, own in masks.items():
            regions = Regions(with_gaps_closed(own, grey, 2 * MAX_DEFECTS) if kind == CRACK else own, min_area)
            found = [one for one in regions.extract() if (classes[one.pixels[:, 1], one.pixels[:, 0]] == index).any()]
            thin = [one for one in found if kind == CRACK or (kind != SPALL and is_thin(one))]
            courses = _courses(regions, thin, grey) if thin else {}
            for region in found:
                yield name, kind, region, courses.get(region.number)


def _courses(regions: Regions, chosen: Sequence[Region], grey: np.ndarray) -> dict[int, Course]:
    lines, widths = trace(grey, centre_lines(regions, chosen)[0])
    order = np.argsort(lines.owners, kind="stable")
    numbers, starts = np.unique(lines.owners[order], return_index=True)
    return {
        number: Course(lines[own], Widths(*(values[own] for values in widths)))
        for number, own in zip(numbers.tolist(), np.split(order, starts[1:]), strict=True)
    }


def _sized(defect: Defect, course: Course | None, scale: Scale | None, rules: Rules) -> tuple[Defect, Stretches | None]:
    surface = scale.surface_at(defect.region.some_pixels(SAMPLED_PIXELS)) if scale else None
    facts: dict[str, Any] = {"scale_source": surface.source, "tilt_deg": surface.tilt_deg} if surface else {}
    for unit, on in ({"px": PIXELS, "mm": surface} if surface else {"px": PIXELS}).items():
        facts |= area_sizes(defect.region, on, unit)
        if course:
            sizes, greatest_width = line_sizes(course, on, unit)
            facts |= {**sizes, "direction_deg": direction(course.lines.steps)}

    size = facts.get("max_width_mm" if defect.kind == CRACK else "diameter_mm")
    least, most = 0.0, math.inf
    if surface and defect.kind == CRACK:
        least, most = greatest_width
    elif size:
        least, most = max(0.0, size.value - size.error), size.value + size.error
    if surface and (limits := rules.limits.get(defect.kind)):
        facts.update(rated_from_mm=least, rated_to_mm=most if most < math.inf else None)
        facts.update(share_of_poor_limit=(size.value if size else least) / max(limits.poor_above_mm, 1e-9))
    sized = replace(defect, condition_state=rules.state(defect.kind, least, most), **facts)
    return sized, course and stretches_on(surface or PIXELS, course)
