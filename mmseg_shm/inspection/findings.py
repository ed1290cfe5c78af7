"""What an inspection finds in one photo."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from mmseg_shm.inspection.measure.regions import Region
from mmseg_shm.inspection.measure.scale import Scale
from mmseg_shm.inspection.rules import severity
from mmseg_shm.io.camera import Camera
from mmseg_shm.kinds import CRACK
from mmseg_shm.layers import Layer

SIGNIFICANT_DIGITS = 4
UNRESOLVED = "unresolved"


class Figure(NamedTuple):
    """The true size should lie within ``error`` of ``value``."""

    value: float
    error: float


@dataclass(frozen=True)
class Defect:
    """Lengths and widths exist for thin defects alone, and millimetres only where there is a scale.

    Attributes:
        kind: What the rules take it for, such as "crack".
        component_share: The fraction of its host's visible pixels that it covers.
        damage_state: The grade that a model or a mask gives the member around it, as QuakeCity has them.
        width_above_px, width_below_px, and in mm: Bounds, in place of a width that the photo does not resolve.
        max_width_x, max_width_y: Where its greatest width is, in pixels.
        rated_from_mm, rated_to_mm: The range of the size that gives its ``condition_state``.
        share_of_poor_limit: That size over the one above which it is poor, which compares defects of all kinds.
        confidence: The mean share, from 0 to 1, that the model gives its class.
        quantities: What it adds to its photo's totals, by name and unit.
        direction_deg: From 0 to 180, anticlockwise from the photo's horizontal.
        tilt_deg: Between the line of sight and the surface's normal, where depth tells it.
    """

    id: int
    class_name: str
    kind: str
    layer: str
    region: Region = field(repr=False)
    component: str | None = None
    component_share: float | None = None
    condition_state: str | None = None
    damage_state: str | None = None
    scale_source: str = "none"
    mm_per_px: float | None = None
    tilt_deg: float | None = None
    direction_deg: float | None = None
    area_px: Figure | None = None
    diameter_px: Figure | None = None
    length_px: Figure | None = None
    width_px: Figure | None = None
    max_width_px: Figure | None = None
    width_below_px: float | None = None
    area_mm2: Figure | None = None
    diameter_mm: Figure | None = None
    length_mm: Figure | None = None
    width_mm: Figure | None = None
    max_width_mm: Figure | None = None
    width_below_mm: float | None = None
    width_above_px: float | None = None
    width_above_mm: float | None = None
    max_width_x: int | None = None
    max_width_y: int | None = None
    rated_from_mm: float | None = None
    rated_to_mm: float | None = None
    share_of_poor_limit: float | None = None
    confidence: float | None = None
    quantities: dict[str, float] = field(default_factory=dict)

    def record(self) -> dict[str, Any]:
        """Flat, with the keys of RECORD_KEYS: each figure's error is under ``<figure>_error``."""
        record = dict.fromkeys(RECORD_KEYS)
        for name in DEFECT_FIELDS:
            value = getattr(self, name)
            if isinstance(value, Figure):
                record[name], record[f"{name}_error"] = map(rounded, value)
            else:
                record[name.removesuffix("_name")] = rounded(value) if isinstance(value, float) else value
        status = "measured" if self.width_px else UNRESOLVED if self.length_px else None
        box = dict(zip(BOX_KEYS, self.region.box, strict=True))
        return {**record, "area_px": len(self.region.pixels), "width_status": status, **box}


DEFECT_FIELDS = [one.name for one in fields(Defect) if one.name not in ("region", "quantities")]
FIGURES = [one.name for one in fields(Defect) if one.type == Figure | None]
BOX_KEYS = ("left", "top", "right", "bottom")
# Columns that release 0.1 did not have come last, so that each earlier one keeps its place in a spreadsheet.
LATER_KEYS = ("damage_state", *DEFECT_FIELDS[DEFECT_FIELDS.index("width_above_px") :])
RECORD_KEYS = [
    *(name.removesuffix("_name") for name in DEFECT_FIELDS if name not in LATER_KEYS),
    "width_status",
    *(f"{name}_error" for name in FIGURES),
    *BOX_KEYS,
    *LATER_KEYS,
]


class ComponentCondition(NamedTuple):
    """One class of component in one photo. Shares, also those of ``damage_states``, are of its visible pixels."""

    name: str
    pixels: int
    damaged_share: float
    defects: int
    condition_state: str | None
    damage_states: dict[str, float]


@dataclass(frozen=True)
class Inspection:
    """``maps`` holds each layer's class indices at the photo's size, and any depth in metres at its own size."""

    photo: np.ndarray = field(repr=False)
    layers: list[Layer] = field(repr=False)
    maps: dict[str, np.ndarray] = field(repr=False)
    camera: Camera
    defects: list[Defect]
    components: list[ComponentCondition]
    damage_states: dict[str, float]
    scale: Scale | None = field(default=None, repr=False)

    @property
    def quantities(self) -> dict[str, float]:
        """Crack length by band of width, and area by kind."""
        return totals(defect.quantities for defect in self.defects)


def totals(parts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    summed: Counter[str] = Counter()
    for part in parts:
        summed.update(part)
    return {name: rounded(summed[name]) for name in sorted(summed)}


def badness(record: Mapping[str, Any]) -> tuple:
    """Sorts defects by state, and then by the size that rates them. An unresolved crack counts at its least."""
    state = record["condition_state"]
    if state and record["kind"] == CRACK and not record["max_width_px"]:
        state = state.partition(" to ")[0]
    state = record.get("confirmed_state") or state
    width = record["max_width_px"] or record.get("width_above_px") if record["kind"] == CRACK else None
    size = record.get("share_of_poor_limit") or 0, width or 0
    return severity(state), *size, bool(record["component"]), record["area_mm2"] or 0, record["area_px"]


def rounded(value: float) -> float:
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}")
