"""What each defect adds to its photo's totals, so that no pixel counts twice."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mmseg_shm.inspection.findings import UNRESOLVED, Defect, rounded
from mmseg_shm.inspection.measure.sizes import WIDEST_RESOLVED_RANGE, Stretches
from mmseg_shm.inspection.rules import Limits
from mmseg_shm.kinds import CORROSION, CRACK, REBAR, SPALL

# A pixel in several defects counts for the first of these kinds.
PRECEDENCE = (REBAR, CORROSION, CRACK, SPALL)


def area_name(kind: str, unit: str) -> str:
    return f"{kind} area ({'mm²' if unit == 'mm' else unit})"


def length_name(band: str, unit: str) -> str:
    return f"crack length{band} ({unit})"


def with_quantities(
    found: Sequence[tuple[Defect, Stretches | None]], size: Sequence[int], limits: Limits | None
) -> list[Defect]:
    def precedence(entry: tuple[Defect, Stretches | None]) -> int:
        return PRECEDENCE.index(entry[0].kind) if entry[0].kind in PRECEDENCE else len(PRECEDENCE)

    is_taken, has_crack, defects = np.zeros(size, bool), np.zeros(size, bool), []
    for defect, stretches in sorted(found, key=precedence):
        pixels = tuple(defect.region.pixels.T[::-1])
        area, unit = (defect.area_mm2, "mm") if defect.area_mm2 else (defect.area_px, "px")
        assert area is not None
        counted = {area_name(defect.kind, unit): area.value * (~is_taken[pixels]).mean()}
        is_taken[pixels] = True
        if defect.kind == CRACK and stretches:
            x, y = stretches.points.round().astype(int).clip(0, np.array(size[::-1]) - 1).T
            lengths = stretches.lengths * ~has_crack[y, x]
            has_crack[pixels] = True
            for band, is_in in _bands(stretches, limits if unit == "mm" else None).items():
                counted[length_name(band, unit)] = lengths[is_in].sum()
        defects.append(replace(defect, quantities={name: rounded(value) for name, value in counted.items() if value}))
    return defects


def _bands(stretches: Stretches, limits: Limits | None) -> dict[str, np.ndarray]:
    """The points in each band of width between the rules' limits, and those whose band the photo does not tell."""
    if limits is None:
        return {"": np.ones(len(stretches.points), bool)}
    edges = [edge for edge in limits if 0 < edge < np.inf]
    names = [f", under {edge:g} mm wide" for edge in edges[:1]]
    names += [f", {low:g} to {high:g} mm wide" for low, high in pairwise(edges)]
    names += [f", over {edges[-1]:g} mm wide" if edges else ""]
    band, lowest, highest = (np.digitize(one, edges) for one in (stretches.values, stretches.least, stretches.most))
    is_known = ~np.isnan(stretches.values) & (
        (lowest == highest) | (stretches.most < WIDEST_RESOLVED_RANGE * stretches.least)
    )
    return {name: is_known & (band == place) for place, name in enumerate(names)} | {f", width {UNRESOLVED}": ~is_known}
