"""Works out a class table from the values in a user's labels and from ``--class NAME=VALUE``."""

import colorsys
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PIL import ImageColor

from mmseg_shm.errors import InputError
from mmseg_shm.io.labels.drawings import IGNORE_LABEL
from mmseg_shm.io.labels.masks import ClassTable, Value, as_value, describe, in_order
from mmseg_shm.kinds import BACKGROUND
from mmseg_shm.layers import CLEAR, DEFAULT_LAYER, DEPTH, UNLABELLED, Colour, Layer

IGNORE = "ignore"
MAX_UNNAMED_COLOURS = 32
FULL: set[Value] = {1, 255, 65535}  # White, at each depth of bits.
GOLDEN_RATIO = 0.618034


@dataclass(frozen=True)
class NamedValues:
    """The file values of each class, in class order, and those that mean "unlabelled".

    With ``overlapping``, the first class is the background, and each other one is a layer of its own.
    """

    classes: dict[str, list[Value]]
    ignore: list[Value]
    overlapping: bool = False

    def table(self) -> dict[Value, int]:
        """With all classes in one layer."""
        table: dict[Value, int] = {}
        for index, values in (*enumerate(self.classes.values()), (UNLABELLED, self.ignore)):
            for value in values:
                if table.setdefault(value, index) != index:
                    raise InputError(f"The label value {describe([value])} is given to two classes. Keep one.")
        return table

    def with_values_of(self, source: NamedValues) -> NamedValues:
        """These classes, with the values that one of their sources has for them."""
        own = {name.casefold(): values for name, values in source.classes.items()}
        classes = {name: own.get(name.casefold(), []) for name in self.classes}
        return NamedValues(classes, source.ignore, self.overlapping)

    def tables(self) -> list[ClassTable]:
        """One for each layer of ``split``. None stands for a class of another layer."""
        table = self.table()
        if not self.overlapping:
            return [table]
        return [
            {value: {0: 0, own: 1, UNLABELLED: UNLABELLED}.get(index) for value, index in table.items()}
            for own in range(1, len(self.classes))
        ]

    def whole_layer(self, colours: Sequence[Colour | None] = ()) -> Layer:
        """All classes in one layer. ``colours`` may replace each class's own."""
        palette = [_colour(index, name) for index, name in enumerate(self.classes)]
        for index, colour in enumerate(colours):
            palette[index] = colour or palette[index]
        return Layer(DEFAULT_LAYER, list(self.classes), palette)

    def split(self, whole: Layer) -> list[Layer]:
        """The ``whole_layer`` as it is, or a layer for each overlapping class."""
        if not self.overlapping:
            return [whole]
        layers, taken = [], {DEPTH}
        for name, colour, kind in list(zip(whole.classes, whole.palette, whole.kinds, strict=True))[1:]:
            word = re.sub(r"\W+", "_", name)  # A layer names fields and folders.
            while word.casefold() in taken:
                word += "_"
            taken.add(word.casefold())
            layers.append(Layer(word, [whole.classes[0], name], [whole.palette[0], colour], kinds=[BACKGROUND, kind]))
        return layers

    def without(self, names: Sequence[str]) -> NamedValues:
        return replace(self, classes={name: values for name, values in self.classes.items() if name not in names})


def merged(sources: Sequence[NamedValues]) -> NamedValues:
    """The classes of several sources, without their values. Names that differ in letter case alone are one class."""
    spelling: dict[str, str] = {}
    for name in (name for source in sources for name in source.classes):
        spelling.setdefault(name.casefold(), name)
    if any(BACKGROUND in map(str.casefold, source.classes) for source in sources):
        spelling = {BACKGROUND: BACKGROUND, **spelling}
    # In one layer, a source's background would deny the classes that it does not label.
    overlapping = any(source.overlapping or 1 < len(source.classes) < len(spelling) for source in sources)
    return NamedValues({name: [] for name in spelling.values()}, [], overlapping)


def name_values(
    values_per_file: Sequence[set[Value]], named: Sequence[tuple[str, Value]], are_indices: bool = False
) -> NamedValues:
    """``named`` may be empty, if the values speak for themselves."""
    found = set().union(*values_per_file)
    # Folders often mix masks of 0 and 1 with masks of 0 and 255, but then no file holds both.
    binary = found <= {0, *FULL} and not any(len(values & FULL) > 1 for values in values_per_file)
    binary = binary and not (are_indices and {1, UNLABELLED} <= found)
    named = named or _named_by_their_text(found)
    if not named:
        return _guess(found, binary, are_indices)

    classes: dict[str, list[Value]] = {}
    spelling: dict[str, str] = {}
    for name, value in named:
        classes.setdefault(spelling.setdefault(name.casefold(), name), []).append(value)
    given = {value for _, value in named}
    always_ignored: set[Value] = {IGNORE_LABEL, UNLABELLED} if are_indices else {IGNORE_LABEL}
    ignore = classes.pop(IGNORE, []) + in_order(found & always_ignored - given)
    if binary and not are_indices and len(given & FULL) == 1:
        for values in classes.values():
            if FULL & set(values):
                values += in_order(found - given - {0})
    if 0 in found - given:
        classes = {BACKGROUND: [0, *classes.pop(BACKGROUND, [])], **classes}
    # The class of undrawn pixels comes first, which overlapping layers rely on.
    return NamedValues(dict(sorted(classes.items(), key=lambda entry: 0 not in entry[1])), ignore)


def is_mask_value(option: str) -> bool:
    return bool(re.search(r"= *(#[0-9a-fA-F]{6}|[\d ,]+) *$", option))


def parse_class_option(option: str, drawn: bool = False) -> tuple[str, Value]:
    """For ``drawn`` labels, the value is a label's text."""
    name, _, text = (part.strip() for part in option.rpartition("="))
    if name and drawn:
        return name, text
    if name and text.isdecimal():
        return name, int(text)
    if name and re.fullmatch(r"#[0-9a-fA-F]{6}", text):
        return name, as_value(ImageColor.getrgb(text))
    if name and re.fullmatch(r"\d+ *, *\d+ *, *\d+", text):
        return name, as_value(map(int, text.split(",")))
    raise InputError(f"--class {option} is not NAME=VALUE. Write crack=255, crack=255,0,0 or 'crack=#ff0000'.")


def _named_by_their_text(found: set[Value]) -> list[tuple[str, Value]]:
    """Labels that differ in letter case alone are one class."""
    spelling = {BACKGROUND: BACKGROUND, IGNORE: IGNORE}
    texts = [value for value in in_order(found - {IGNORE_LABEL}) if isinstance(value, str)]
    return [(spelling.setdefault(text.casefold(), text), text) for text in texts]


def _guess(found: set[Value], binary: bool, are_indices: bool) -> NamedValues:
    if binary or (len(found) == 2 and 0 in found and all(isinstance(value, int) for value in found)):
        return NamedValues({BACKGROUND: [0], "foreground": in_order(found - {0}) or [255]}, [])
    indices = found - {UNLABELLED}
    if are_indices and all(isinstance(index, int) for index in indices):
        classes = {f"class_{index}" if index else BACKGROUND: [index] for index in in_order(indices)}
        return NamedValues(classes, in_order(found - indices))
    if indices == set(range(len(indices))) and len(indices) < UNLABELLED:
        return NamedValues({f"class_{index}": [index] for index in range(len(indices))}, in_order(found - indices))
    if len(found) <= MAX_UNNAMED_COLOURS and all(isinstance(value, tuple) for value in found - {0}):
        names = {value: f"colour_{describe([value])[1:]}" if value else BACKGROUND for value in in_order(found)}
        return NamedValues({name: [value] for value, name in names.items()}, [])
    raise InputError(
        f"The masks hold {describe(found)}, and it is not clear which of these are classes. "
        f"Name each with --class NAME=VALUE, and unlabelled pixels with --class {IGNORE}=VALUE."
    )


def _colour(index: int, name: str) -> Colour:
    """Red for the first class after the background, then hues as far as possible from those before."""
    if name.casefold() == BACKGROUND:
        return CLEAR
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb((index - 1) * GOLDEN_RATIO % 1, 0.9, 1.0))
    return red, green, blue
