"""The class names that an export of masks declares: CVAT's, LabelMe's, Roboflow's, or an inspection's."""

import re
from pathlib import Path

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import child_named, read_lines
from mmseg_shm.io.labels.drawings import IGNORE_LABEL, read_json, reading
from mmseg_shm.io.labels.masks import Value, as_value
from mmseg_shm.io.tables import read_table
from mmseg_shm.layers import Layer, layers_of

# Older releases of LabelMe keep arrays in the second, and the masks in the first.
VOC_MASKS = ("SegmentationClassPNG", "SegmentationClass")
# Among the masks that an inspection writes, it names their classes.
LAYERS_FILE = "layers.json"
LABELMAP_LINE = re.compile(r"(.+?)\s*:\s*(\d{1,3})[,;\s]+(\d{1,3})[,;\s]+(\d{1,3})\s*(:.*)?")


def is_voc(masks: Path) -> bool:
    return masks.name.casefold() in map(str.casefold, VOC_MASKS)


def declared_classes(masks: Path) -> list[tuple[str, Value]]:
    """From a file among or beside the ``masks``."""
    if layer := inspected_layer(masks):
        return [(name, index) for index, name in enumerate(layer.classes)]
    for folder in (masks, masks.parent) if is_voc(masks) else (masks,):
        if path := child_named(folder, "labelmap.txt"):
            return [_coloured_class(line, path) for line in _class_lines(path)]
        if path := child_named(folder, "class_names.txt"):
            # LabelMe gives __ignore__ the index -1, also where the file lists it.
            names = (name for name in _class_lines(path) if name.casefold() != IGNORE_LABEL)
            return [(name.strip("_"), index) for index, name in enumerate(names)]
        if path := child_named(folder, "_classes.csv"):
            return _table_of_classes(path)
    return []


def inspected_layers(masks: Path) -> list[Layer]:
    """None unless an inspection wrote the folder."""
    if not (path := masks / LAYERS_FILE).is_file():
        return []
    with reading(path, "an inspection's list of layers"):
        return layers_of(read_json(path))


def inspected_layer(masks: Path) -> Layer | None:
    """That of which an inspection wrote these masks. Each of several tasks has a folder."""
    layers = inspected_layers(masks) or [layer for layer in inspected_layers(masks.parent) if layer.name == masks.name]
    return layers[0] if len(layers) == 1 else None


def _table_of_classes(path: Path) -> list[tuple[str, Value]]:
    classes: list[tuple[str, Value]] = []
    for row in read_table(path, ["pixel_value", "class"]):
        value = re.fullmatch(r"(\d+)(?:[.,]0+)?", row.cells["pixel_value"])
        if not value or not row.cells["class"]:
            raise InputError(f"{row.place} needs a whole number and a class's name. Mend it, or use --class.")
        classes.append((row.cells["class"], int(value[1])))
    if not classes:
        raise InputError(f"{path} names no class. Export it again, or use --class.")
    return classes


def _class_lines(path: Path) -> list[str]:
    if lines := read_lines(path):
        return lines
    raise InputError(f"{path} names no class. Export it again, or use --class.")


def _coloured_class(line: str, path: Path) -> tuple[str, Value]:
    parts = LABELMAP_LINE.fullmatch(line)
    if not parts:
        raise InputError(f"{path} has the line {line[:60]!r}, which is not name:R,G,B::. Mend it, or use --class.")
    return parts[1], as_value(map(int, parts.group(2, 3, 4)))
