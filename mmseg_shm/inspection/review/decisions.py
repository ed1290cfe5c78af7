"""review.json: what a reviewer has decided and drawn. It refers to findings by photo and number."""

import json
import math
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.rules import CONFIRMED_STATES
from mmseg_shm.io.files import write_text
from mmseg_shm.io.labels.drawings import checked_points, read_json, reading

FILE, FORMAT, VERSION = "review.json", "mmseg-shm review", 1
ABOUT = ("structure", "inspector", "date")
DIGESTS = ("digest", "pixel_digest")  # Of a photo's file, and of its pixels, which geotagging leaves alone.
VERDICTS = ("accepted", "rejected")
LONGEST_TEXT, MOST_POINTS = 10_000, 2000

Record = dict[str, Any]


def read_review(root: Path) -> Record:
    path = root / FILE
    if not path.exists():
        return {"format": FORMAT, "version": VERSION, "about": {}, "photos": {}}
    with reading(path, "a whole review", "Restore it from a copy, or move it away"):
        review = read_json(path)
        if review["format"] != FORMAT or review["version"] > VERSION:
            raise InputError(f"{path} is from another program or a later release. Upgrade mmseg-shm.")
        checked(review["about"], dict.fromkeys(ABOUT, text))
        for edits in review["photos"].values():
            checked(edits, PHOTO_FIELDS | {"decisions": dict, "drawn": dict} | dict.fromkeys(DIGESTS, text))
            for decision in edits.get("decisions", {}).values():
                checked(decision, decision_fields(None) | {"was": dict})
    return review


def digests_in(record: Record) -> dict[str, str]:
    return {key: record[key] for key in DIGESTS if record.get(key)}


def following_the_photos(edits_by_name: Mapping[str, Record], photos: Mapping[str, Record]) -> dict[str, Record]:
    """Each photo's edits under the name that it has now. They never pass to another photo that took its name."""
    names_by_digest: dict[str, list[str]] = {}
    for name, photo in photos.items():
        for digest in digests_in(photo).values():
            names_by_digest.setdefault(digest, []).append(name)

    def fitting(edits: Record) -> list[str]:
        return [name for digest in digests_in(edits).values() for name in names_by_digest.get(digest, ())]

    followed = {name: edits for name, edits in edits_by_name.items() if not digests_in(edits) or name in fitting(edits)}
    for name, edits in [entry for entry in edits_by_name.items() if entry[0] not in followed]:
        if free := [other for other in fitting(edits) if other not in followed]:
            name = free[0]
        else:
            while name in photos or name in followed:
                name += " (replaced)"
        followed[name] = edits
    return followed


def write_review(root: Path, review: Record) -> None:
    write_text(root / FILE, json.dumps(review, indent=1, ensure_ascii=False), durable=True)


def checked(given: Mapping[str, Any], fields: Mapping[str, Callable[[Any], Any]]) -> Record:
    """None and "" stand for no value. Raises ValueError."""
    if unknown := given.keys() - fields.keys():
        raise ValueError(f"there is no field {unknown.pop()}")
    return {name: None if value in (None, "") else fields[name](value) for name, value in given.items()}


def text(value: Any) -> str:
    if not isinstance(value, str) or len(value.encode()) > LONGEST_TEXT:
        raise ValueError(f"a text has at most {LONGEST_TEXT} bytes")
    return value


def millimetres(value: Any) -> float:
    if not 0 < (number := float(str(value).replace(",", "."))) < math.inf:
        raise ValueError("a size must be above 0")
    return number


def points(value: Any, least: int = 2) -> list[list[float]]:
    array = checked_points(value)
    if not least <= len(np.unique(array, axis=0)) <= len(array) <= MOST_POINTS:
        raise ValueError(f"it needs {least} to {MOST_POINTS} separate points")
    return array.round(1).tolist()


def _one_of(choices: Collection[str]) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"{value!r} is none of {', '.join(choices)}")
        return value

    return check


def decision_fields(classes: Collection[str] | None) -> dict[str, Callable[[Any], Any]]:
    return {
        "review": _one_of(VERDICTS),
        "confirmed_state": _one_of(CONFIRMED_STATES),
        "confirmed_class": text if classes is None else _one_of(classes),
        "gauge_mm": millimetres,
        "note": text,
    }


def _scale(value: Any) -> Record:
    """Two points and the ``lengths`` between them, or a rectangle's corners in turn and its first two sides."""
    corners, lengths = points(value["points"]), list(map(millimetres, value["lengths"]))
    if (len(corners), len(lengths)) not in ((2, 1), (4, 2)):
        raise ValueError("a scale takes two points and a length, or four corners and two sides")
    if len(corners) == 4 and not (cv2.isContourConvex(np.array(corners, np.float32)) and points(corners, 4)):
        raise ValueError("the corners must go around the rectangle in turn")
    return {"points": corners, "lengths": lengths}


PHOTO_FIELDS: dict[str, Callable[[Any], Any]] = {
    "scale": _scale,
    "region": lambda value: points(value, 3),
    "checked": bool,
}
