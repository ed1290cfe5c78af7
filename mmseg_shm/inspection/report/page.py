"""Fills in report.html from the contents of inspection.json."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mmseg_shm.inspection.results.exchange import ranked
from mmseg_shm.inspection.rules import severity

Record = Mapping[str, Any]
WORST_SHOWN = 12
SCALE_NAMES = {
    "none": "none: pixels",
    "mm_per_px": "given",
    "distance": "distance",
    "depth": "measured depth",
    "predicted_depth": "predicted depth",
}
# Each column of sizes: its heading, and its figure's name.
SIZES = {"Area": "area", "Across": "diameter", "Length": "length", "Mean width": "width", "Max width": "max_width"}


def report_page(document: Record) -> str:
    photos, findings = document["photos"], ranked(document["photos"])
    places = {id(photo): place for place, photo in enumerate(photos)}
    rows = [_row(places[id(photo)], defect) for photo, defect in findings]
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html.jinja").render(
        document=document,
        rows=rows,
        worst=rows[:WORST_SHOWN],
        size_headings=list(SIZES),
        photos=[{key: value for key, value in photo.items() if key != "defects"} for photo in photos],
        photos_with_findings=sum(bool(photo["defects"]) for photo in photos),
        states=sorted({row["state"] for row in rows}, key=severity, reverse=True),
        by_class=_tally(rows, "class"),
        by_component=_tally([row for row in rows if row["component"]], "component"),
        scales=sorted({row["scale"] for row in rows}),
    )


def _row(photo: int, defect: Record) -> dict[str, Any]:
    sizes = [_size(defect, name) for name in SIZES.values()]
    return {
        "photo": photo,
        "id": defect["id"],
        "class": defect["class"],
        "kind": defect["kind"],
        "component": defect["component"] or "",
        "share": defect["component_share"],
        "state": defect["condition_state"] or "",
        "severity": severity(defect["condition_state"]),
        "scale": SCALE_NAMES[defect["scale_source"]],
        "sizes": [text for text, _ in sizes],
        "order": [value for _, value in sizes],
        "box": [defect[side] for side in ("left", "top", "right", "bottom")],
    }


def _size(defect: Record, name: str) -> tuple[str, float | None]:
    """A size as text with its uncertainty, and a number to sort it by, in which pixels come below millimetres."""
    metric = defect["scale_source"] != "none"
    key = f"{name}_px" if not metric else f"{name}_mm2" if name == "area" else f"{name}_mm"
    bound = defect["width_below_mm" if metric else "width_below_px"] if name == "width" else None
    if not (value := defect[key] or bound):
        return "", None
    unit, per_unit = "mm" if metric else "px", 1.0
    if metric and name == "area":
        unit, per_unit = ("m²", 1e6) if value >= 1e5 else ("cm²", 100) if value >= 100 else ("mm²", 1)
    elif metric and value >= 1000:
        unit, per_unit = "m", 1000
    order = value if metric else -1 / value
    error = (bound or defect[f"{key}_error"]) / per_unit
    # Two digits of the uncertainty, and no more of the value than that supports.
    places = 1 - math.floor(math.log10(error))
    value, error = (f"{round(number, places):,.{max(0, places)}f}" for number in (value / per_unit, error))
    return f"unresolved, < {value} {unit}" if bound else f"{value} ± {error} {unit}", order


def _tally(rows: Sequence[Record], key: str) -> list[dict[str, Any]]:
    """Counts alone: photos overlap, so their areas must not be added."""
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return [
        {"name": name, "findings": len(own), "photos": len({row["photo"] for row in own}), "state": own[0]["state"]}
        for name, own in groups.items()
    ]
