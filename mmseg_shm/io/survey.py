"""Reads a user's labels once, to learn their classes and whether these overlap."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.io.labels.classes import FULL, NamedValues, is_mask_value, name_values, parse_class_option
from mmseg_shm.io.labels.declared import declared_classes, inspected_layer, is_voc
from mmseg_shm.io.labels.drawings import Drawing
from mmseg_shm.io.labels.files import LabelSource
from mmseg_shm.io.labels.labelme import is_dacl10k
from mmseg_shm.io.labels.masks import MaskFile, Value, describe
from mmseg_shm.io.maps import value_counts
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.layers import UNLABELLED

# Neighbouring polygons always overlap a little. A class that loses more of a photo's pixels was meant to overlap.
SLIVER = 0.02


class _Content(NamedTuple):
    path: Path
    values: set[Value]
    palette: dict[int, Value]
    indices: set[Value]  # Of a palette image whose colours count first. Otherwise its values.


def survey_classes(
    sources: Sequence[LabelSource],
    folders: Sequence[Path],
    class_options: Sequence[str],
    flatten: bool = False,
    shared: bool = False,
) -> NamedValues:
    """From ``--class``, or else from what the ``folders`` of the splits declare, or else from the labels alone.

    Options that are ``shared`` with other sources count only if they name a value of this one.
    A file that cannot be read is passed over here, and named where its labels are used.
    """
    drawn = any(source.is_drawn for source in sources)
    contents = map_on_all_cores(_content, sources, "Reading labels")
    folder, declared = folders[0], _declared_by_all(folders)
    named = _class_options(class_options, sources, shared)
    if shared:
        named = _fitting(named, contents, declared)
    named = named or declared
    are_indices = is_voc(folder) or bool(inspected_layer(folder))
    values = name_values(_comparable_values(contents, named), named, are_indices)
    if len(values.classes) >= UNLABELLED:
        raise InputError(f"{folder} has {len(values.classes)} classes; the limit is {UNLABELLED - 1}. Use --class.")
    if not drawn or flatten or len(values.classes) < 3:
        return values
    return replace(values, overlapping=any(_overlaps(source, values) for source in sources))


def class_pixels(labels: MaskFile | Drawing, values: NamedValues) -> np.ndarray:
    """The pixels of each class. Overlapping classes each count in full, and their background is what none covers."""
    counts = value_counts(labels.classes(values.table()))[: len(values.classes)]
    if values.overlapping:
        for own, table in enumerate(values.tables(), 1):
            if any(table.get(value) == 1 for value in labels.values):
                counts[own] = value_counts(labels.classes(table))[1]
    return counts


def _class_options(options: Sequence[str], sources: Sequence[LabelSource], shared: bool) -> list[tuple[str, Value]]:
    """A shape's label is a word, and a mask's value is a number or a colour."""
    has_shapes, has_masks = any(one.is_drawn for one in sources), not all(one.is_drawn for one in sources)
    named = []
    for option in options:
        if has_masks and is_mask_value(option):
            named.append(parse_class_option(option, False))
        elif has_shapes or not shared:
            named.append(parse_class_option(option, has_shapes))
    return named


def _fitting(
    named: Sequence[tuple[str, Value]], contents: Sequence[_Content], declared: Sequence[tuple[str, Value]]
) -> list[tuple[str, Value]]:
    """Those that name a value of this source, unless it declares all of its values itself."""
    found = {value for one in contents for value in (*one.values, *one.palette.values())}
    if declared and found <= {UNLABELLED, *(value for _, value in declared)}:
        return []
    return [(name, value) for name, value in named if value in found or (value in FULL and found <= {0, *FULL})]


def _declared_by_all(folders: Sequence[Path]) -> list[tuple[str, Value]]:
    first: dict[Value, tuple[str, Path]] = {}
    for folder in dict.fromkeys(folders):
        for name, value in declared_classes(folder):
            other, home = first.setdefault(value, (name, folder))
            if value and other.casefold() != name.casefold():
                raise InputError(
                    f"The value {describe([value])} is {other} in {home}, but {name} in {folder}. "
                    "Export all splits with one list of classes."
                )
    return [(name, value) for value, (name, _) in first.items()]


def _content(source: LabelSource) -> _Content:
    try:
        labels = source.open()
    except InputError:
        return _Content(source.path, set(), {}, set())
    if not isinstance(labels, MaskFile):
        return _Content(source.path, labels.values, {}, labels.values)
    has_indices = len(labels.readings) > 1 and not labels.palette and not labels.soft
    indices = set(labels.readings[1].values()) if has_indices else labels.values
    return _Content(source.path, labels.values, labels.palette, indices)


def _comparable_values(contents: Sequence[_Content], named: Sequence[tuple[str, Value]]) -> list[set[Value]]:
    """Each file's values. An optimiser gives each file a palette of its own, and then only the colours count."""
    given = {value for _, value in named} - {0}
    if given and all(given.isdisjoint(one.values) for one in contents) and any(given & one.indices for one in contents):
        return [one.indices for one in contents]
    first: dict[int, _Content] = {}
    clashes = (
        (index, first[index], one)
        for one in contents
        for index, colour in one.palette.items()
        if first.setdefault(index, one).palette[index] != colour
    )
    clash, by_colour = next(clashes, None), any(isinstance(value, tuple) for _, value in named)
    if clash and named and not by_colour:
        index, one, other = clash
        raise InputError(
            f"The index {index} is {describe([one.palette[index]])} in {one.path}, but "
            f"{describe([other.palette[index]])} in {other.path}. Name the classes by colour: --class NAME=R,G,B."
        )
    return [set(one.palette.values()) if one.palette and (clash or by_colour) else one.values for one in contents]


def _overlaps(source: LabelSource, values: NamedValues) -> bool:
    try:
        if not source.drawing and not source.names and is_dacl10k(source.path):
            return True
        labels = source.open()
        if len(labels.values) < 3:
            return False
        whole = class_pixels(labels, replace(values, overlapping=True))
        return bool((class_pixels(labels, values) < (1 - SLIVER) * whole).any())
    except InputError:
        return False
