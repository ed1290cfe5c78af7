"""Reads a user's labels once, to learn their classes and whether these overlap."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.io.labels import voc
from mmseg_shm.io.labels.classes import NamedValues, name_values, parse_class_option
from mmseg_shm.io.labels.drawings import Drawing
from mmseg_shm.io.labels.files import LabelSource
from mmseg_shm.io.labels.labelme import is_dacl10k
from mmseg_shm.io.labels.masks import MaskFile, Value
from mmseg_shm.io.maps import value_counts
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.layers import UNLABELLED

# Neighbouring polygons always overlap a little. A class that loses more of a photo's pixels was meant to overlap.
SLIVER = 0.02


def survey_classes(
    sources: Sequence[LabelSource], folder: Path, class_options: Sequence[str], flatten: bool = False
) -> NamedValues:
    """From ``--class``, or else from what ``folder`` declares, or else from the labels alone.

    A file that cannot be read is passed over here, and named where its labels are used.
    """
    drawn = any(source.path.suffix.lower() == ".json" for source in sources)
    named = [parse_class_option(option, drawn) for option in class_options] or voc.declared_classes(folder)
    values = name_values(map_on_all_cores(_values, sources, "Reading labels"), named, folder.name == voc.MASKS)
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
            if any(table[value] == 1 for value in labels.values):
                counts[own] = value_counts(labels.classes(table))[1]
    return counts


def _values(source: LabelSource) -> set[Value]:
    try:
        return source.open().values
    except InputError:
        return set()


def _overlaps(source: LabelSource, values: NamedValues) -> bool:
    try:
        if not source.drawing and is_dacl10k(source.path):
            return True
        labels = source.open()
        if len(labels.values) < 3:
            return False
        whole = class_pixels(labels, replace(values, overlapping=True))
        return bool((class_pixels(labels, values) < (1 - SLIVER) * whole).any())
    except InputError:
        return False
