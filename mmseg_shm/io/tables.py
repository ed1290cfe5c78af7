"""Reads a small table as spreadsheets really save it."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import read_text

SEPARATORS = ",;\t|"


class Row(NamedTuple):
    """``cells`` are by heading, in lower case with ``_`` between the words. ``place`` is for messages."""

    cells: dict[str, str]
    place: str


def read_table(path: Path, needed: Collection[str]) -> list[Row]:
    """The rows below the first that holds all ``needed`` headings, without empty ones."""
    text = read_text(path)
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            for headings in (list(map(_heading, cells)) for cells in reader):
                if set(needed) <= set(headings):
                    lines = ((cells, f"{path}, line {reader.line_num}") for cells in reader)
                    return [_row(headings, cells, place) for cells, place in lines if any(map(str.strip, cells))]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from error
    raise InputError(f"{path} has no row of headings with {' and '.join(needed)}. Add one, and save it as CSV.")


def _heading(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def _row(headings: list[str], cells: list[str], place: str) -> Row:
    named = [heading for heading in headings if heading]
    if len(set(named)) < len(named):
        raise InputError(f"{place}: two columns have the same heading. Keep one.")
    cells = [cell.strip() for cell in cells]
    if any(cells[len(headings) :]) or any(cell for heading, cell in zip(headings, cells, strict=False) if not heading):
        raise InputError(f"{place} has a cell with no heading. If a comma is a decimal mark, put its number in quotes.")
    return Row(dict.fromkeys(named, "") | dict(zip(headings, cells, strict=False)), place)
