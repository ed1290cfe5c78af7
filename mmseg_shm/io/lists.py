"""Reads the file lists of Tokaido and QuakeCity, also after a spreadsheet has saved them again."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import read_text

SEPARATOR_AFTER_PHOTO = re.compile(r"""\.png["' ]*([,;\t|])""", re.IGNORECASE)


class Row(NamedTuple):
    """``cells`` start with a photo's name; ``place`` is the file and line, for messages."""

    cells: list[str]
    place: str


def read_list(path: Path, columns: int) -> list[Row]:
    """The rows that name a photo. Empty rows, and titles above the first photo, are passed over."""
    try:
        text = read_text(path)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{path} is missing. Point --data-root at the folder that holds {path.name}.") from error
    separator = found[1] if (found := SEPARATOR_AFTER_PHOTO.search(text)) else ","
    rows: list[Row] = []
    seen: dict[str, int] = {}
    for number, line in enumerate(text.splitlines(), 1):
        place = f"{path}, line {number}"
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        except csv.Error as error:
            raise InputError(f"{place}: {error}. Restore the list from the download.") from error
        cells = _without_empty_ends(cells)
        if not cells or (not rows and ".png" not in line.lower()):
            continue
        if len(cells) != columns or not cells[0].lower().endswith(".png"):
            raise InputError(
                f"{place}: expected {columns} columns that start with a .png name. Mend or delete the row."
            )
        if seen.setdefault(cells[0], number) != number:
            raise InputError(f"{place} repeats the photo of line {seen[cells[0]]}. Delete one of the rows.")
        rows.append(Row(cells, place))
    if not rows and text.strip():
        raise InputError(f"{path} names no .png photo. Restore the list from the download.")
    return rows


def _without_empty_ends(cells: list[str]) -> list[str]:
    filled = [index for index, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1] if filled else []
