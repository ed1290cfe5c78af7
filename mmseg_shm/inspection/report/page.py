"""Fills in the report's page from a reviewed inspection."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mmseg_shm.inspection.results.exchange import REVIEW_KEYS, counts, ranked
from mmseg_shm.inspection.results.outlines import box_of
from mmseg_shm.inspection.rules import severity
from mmseg_shm.kinds import DEFECT, is_defect, named_kinds, with_kinds
from mmseg_shm.layers import layers_of

Record = Mapping[str, Any]
SCALE_NAMES = {
    "none": "none: pixels",
    "mm_per_px": "given",
    "distance": "given distance",
    "laser": "laser range",
    "depth": "measured depth",
    "predicted_depth": "predicted depth",
    "geotiff": "the orthophoto's own",
    "ruler": "a marked ruler",
    "rectangle": "a marked rectangle",
}
# Each column of sizes: its heading, and its figure's name.
SIZES = {"Max width": "max_width", "Mean width": "width", "Length": "length", "Across": "diameter", "Area": "area"}
SHOWN_SCORES = {"mIoU": "mIoU", "centre_line_F1": "centre-line F1", "RMSE": "RMSE (m)"}
LOCAL_FOLDERS = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^\s/\\]+[/\\])+")
SHOWN_OF_A_PHOTO = ("photo", "width", "height", "pictures", "tiles", "camera", "depth_range_m", "components")


def render(template: str, **values: Any) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(**values)


def report_page(document: Record, editable: bool = False) -> str:
    photos, layers = document["photos"], [with_kinds(layer, DEFECT) for layer in layers_of(document)]
    places = {id(photo): place for place, photo in enumerate(photos)}
    sightings = Counter(defect.get("defect") for photo in photos for defect in photo["defects"])
    unregistered, dates = set(document["unregistered"]), sorted(filter(None, (photo.get("taken") for photo in photos)))
    data = {
        "rows": [finding_row(places[id(photo)], defect) for photo, defect in ranked(photos)],
        "photos": [{**photo_row(photo), "alone": photo["photo"] in unregistered} for photo in photos],
        "layers": document["layers"],
        "classes": [pair for pair in dict(named_kinds(layers)).items() if is_defect(pair[1])],
        "sizes": list(SIZES),
        "about": {"date": " to ".join(dict.fromkeys(dates[:1] + dates[-1:])), **document["about"]},
        "editable": editable,
        **{key: document[key] for key in ("totals", "gone")},
    }
    return render(
        "page.html.jinja",
        data=data,
        settings=document["settings"],
        scores_of=_scores,
        not_inspected=[LOCAL_FOLDERS.sub("", text) for text in (*document["failures"], *document["skipped"])],
        repeated=sum(count - 1 for number, count in sightings.items() if number),
    )


def outlines_script(document: Record) -> str:
    """Apart from the page, which then opens at once. A page in a folder may load scripts, but not data."""
    return f"takeOutlines({json.dumps(list(map(outlines_of, document['photos'])), separators=(',', ':'))});"


def outlines_of(photo: Record) -> dict[Any, list]:
    return {str(defect["id"]): defect["outline"] for defect in photo["defects"]}


def photo_row(photo: Record) -> dict[str, Any]:
    scale = photo["scale"]
    text = f"{scale['mm_per_px']:.3g} mm/px ± {scale['error']:.0%}, {SCALE_NAMES[scale['source']]}" if scale else "none"
    return {
        **{key: photo.get(key) for key in (*SHOWN_OF_A_PHOTO, "damage_states", "quantities", "region", "checked")},
        "mmPerPx": scale and scale["mm_per_px"],
        "scale": text,
    }


def finding_row(photo: int, defect: Record) -> dict[str, Any]:
    sizes, state = [_size(defect, name) for name in SIZES.values()], defect["condition_state"]
    return {
        **{key: defect.get(key) for key in ("id", "class", "kind", "confidence", "defect", "best_view", *REVIEW_KEYS)},
        "photo": photo,
        "component": defect["component"] or "",
        "share": defect["component_share"],
        "state": state or "",
        "severity": severity(defect.get("confirmed_state") or state),
        "counts": counts(defect),
        "mmPerPx": defect["mm_per_px"],
        "wholeLength": defect.get("whole_length_mm"),
        "sizes": [text for text, _ in sizes],
        "order": [value for _, value in sizes],
        "box": box_of(defect),
        "widest": None if defect["max_width_x"] is None else [defect["max_width_x"], defect["max_width_y"]],
    }


def _scores(validation: Record) -> str:
    scores = validation["scores"].items()
    return ", ".join(
        f"{name} {value:.3g}"
        for key, value in scores
        if (name := SHOWN_SCORES.get(key.split(".")[0])) and not key.startswith("mIoU.")
    )


def _size(defect: Record, name: str) -> tuple[str, float | None]:
    """A size as text with its uncertainty, and a number to sort it by, in which pixels come below millimetres."""
    unit = "px" if defect["scale_source"] == "none" else "mm"
    key = f"{name}_mm2" if (name, unit) == ("area", "mm") else f"{name}_{unit}"
    if not (value := defect[key]):
        is_unresolved = name == "width" and defect["length_px"]
        return (_unresolved(defect, unit) if is_unresolved else ""), None
    order, per_unit = value if unit == "mm" else -1 / value, 1.0
    if key == "area_mm2":
        unit, per_unit = ("m²", 1e6) if value >= 1e5 else ("cm²", 100) if value >= 100 else ("mm²", 1)
    elif unit == "mm" and value >= 1000:
        unit, per_unit = "m", 1000
    error = defect[f"{key}_error"] / per_unit
    # Two digits of the uncertainty, and no more of the value than that supports.
    places = 1 - math.floor(math.log10(error))
    value, error = (f"{round(number, places):,.{max(0, places)}f}" for number in (value / per_unit, error))
    return f"{value} ± {error} {unit}", order


def _unresolved(defect: Record, unit: str) -> str:
    """Its bounds are rounded outwards."""

    def two_digits(number: float, outwards: Any) -> str:
        step = 10 ** (math.floor(math.log10(number)) - 1)
        return f"{outwards(number / step) * step:g}"

    least, most = defect[f"width_above_{unit}"], defect[f"width_below_{unit}"]
    if not most:
        return "not visible"
    start = f"{two_digits(least, math.floor)} to" if least else "<"
    return f"unresolved, {start} {two_digits(most, math.ceil)} {unit}"
