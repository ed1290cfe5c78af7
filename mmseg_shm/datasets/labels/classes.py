"""Works out a class table from the values in a user's masks and from ``--class NAME=VALUE``."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import ImageColor

from mmseg_shm.datasets.labels.masks import Value, as_value, describe, in_order
from mmseg_shm.errors import InputError
from mmseg_shm.layers import UNLABELLED

IGNORE = "ignore"
BACKGROUND = "background"
MAX_UNNAMED_COLOURS = 32


@dataclass(frozen=True)
class NamedValues:
    """The file values of each class, in class order, and those that mean "unlabelled"."""

    classes: dict[str, list[Value]]
    ignore: list[Value]

    def table(self) -> dict[Value, int]:
        table: dict[Value, int] = {}
        for index, values in (*enumerate(self.classes.values()), (UNLABELLED, self.ignore)):
            for value in values:
                if table.setdefault(value, index) != index:
                    raise InputError(f"The mask value {describe([value])} is given to two classes. Keep one.")
        return table


def name_values(values_per_file: Sequence[set[Value]], options: Sequence[str]) -> NamedValues:
    found = set().union(*values_per_file)
    # Folders often mix masks of 0 and 1 with masks of 0 and 255, but then no file holds both.
    binary = found <= {0, 1, 255} and not any({1, 255} <= values for values in values_per_file)
    if not options:
        return _guess(found, binary)

    classes: dict[str, list[Value]] = {}
    for name, value in map(parse_class_option, options):
        classes.setdefault(name, []).append(value)
    named = {value for values in classes.values() for value in values}
    ignore = classes.pop(IGNORE, [])
    if binary and len(named & {1, 255}) == 1:
        for values in classes.values():
            if {1, 255} & set(values):
                values += in_order(found - named - {0})
    if 0 in found - named:
        classes = {BACKGROUND: [0, *classes.pop(BACKGROUND, [])], **classes}
    return NamedValues(classes, ignore)


def parse_class_option(option: str) -> tuple[str, Value]:
    name, _, text = (part.strip() for part in option.rpartition("="))
    if name and text.isdecimal():
        return name, int(text)
    if name and re.fullmatch(r"#[0-9a-fA-F]{6}", text):
        return name, as_value(ImageColor.getrgb(text))
    if name and re.fullmatch(r"\d+ *, *\d+ *, *\d+", text):
        return name, as_value(map(int, text.split(",")))
    raise InputError(f"--class {option} is not NAME=VALUE. Write crack=255, crack=255,0,0 or 'crack=#ff0000'.")


def _guess(found: set[Value], binary: bool) -> NamedValues:
    if binary:
        return NamedValues({BACKGROUND: [0], "foreground": in_order(found - {0}) or [255]}, [])
    indices = found - {UNLABELLED}
    if indices == set(range(len(indices))) and len(indices) < UNLABELLED:
        return NamedValues({f"class_{index}": [index] for index in range(len(indices))}, in_order(found - indices))
    if len(found) <= MAX_UNNAMED_COLOURS and all(isinstance(value, tuple) for value in found - {0}):
        names = {value: f"colour_{describe([value])[1:]}" if value else BACKGROUND for value in in_order(found)}
        return NamedValues({name: [value] for value, name in names.items()}, [])
    raise InputError(
        f"The masks hold {describe(found)}, and it is not clear which of these are classes. "
        f"Name each with --class NAME=VALUE, and unlabelled pixels with --class {IGNORE}=VALUE."
    )
