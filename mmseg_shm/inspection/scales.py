"""Reads a table that gives each photo a scale or a distance."""

import re
from collections.abc import Sequence
from pathlib import Path

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.photos import Photo
from mmseg_shm.io.names import PhotoNames
from mmseg_shm.io.tables import Row, read_table

UNITS = {"mm_per_px": "mm/px|mm", "distance_m": "m"}
SCALE_LIKE = re.compile("distance|range|scale|gsd|px")


def read_scales(path: Path, photos: Sequence[Photo], root: Path) -> dict[Path, dict[str, float]]:
    """For each photo's file that has a row with a number: ``mm_per_px`` or ``distance_m``."""
    rows, names = read_table(path, ["photo"]), PhotoNames(dict.fromkeys(photo.path for photo in photos), root)
    if not rows or not UNITS.keys() & rows[0].cells.keys():
        raise InputError(f"{path} needs a column mm_per_px or distance_m, and a row for each photo.")
    scales: dict[Path, dict[str, float]] = {}
    for row in rows:
        scale = {column: _number(row, column) for column in UNITS if row.cells.get(column)}
        if not scale and (unread := [name for name, cell in row.cells.items() if cell and SCALE_LIKE.search(name)]):
            raise InputError(f"{row.place} has only {unread[0]}, which is not read. Give mm_per_px or distance_m.")
        if len(scale) > 1:
            raise InputError(f"{row.place} gives both a scale and a distance. Keep one.")
        photo = names.find(row.cells["photo"].removeprefix("'"), row.place) if scale else None
        if scale and not photo:
            raise InputError(
                f"{row.place}: there is no photo {row.cells['photo'][:80]!r} in {root}. Mend or delete the row."
            )
        if photo and scales.setdefault(photo, scale) != scale:
            raise InputError(f"{row.place} gives {photo.name} a second scale. Keep one.")
    return scales


def _number(row: Row, column: str) -> float:
    """With a point or a comma. No scale or distance here runs into thousands, so neither groups digits."""
    found = re.fullmatch(rf"(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(?:{UNITS[column]})?", row.cells[column], re.IGNORECASE)
    if not found or not 0 < (number := float(found[1].replace(",", "."))) < 1e4:
        raise InputError(f"{row.place}: {column} is {row.cells[column][:40]!r}. Give a number above 0, in that unit.")
    return number
