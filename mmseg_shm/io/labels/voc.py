"""What a Pascal VOC folder says about itself. CVAT's and LabelMe's mask exports have this layout too."""

import re
from pathlib import Path

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import read_lines
from mmseg_shm.io.labels.masks import Value, as_value

PHOTOS, MASKS, SPLIT_LISTS = "JPEGImages", "SegmentationClass", "ImageSets/Segmentation"
LABELMAP_LINE = re.compile(r"(.+?)\s*:\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*(:.*)?")


def inside(folder: Path, part: str) -> Path:
    """The ``part`` of a VOC folder; any other folder stands for itself."""
    return folder / part if (folder / part).is_dir() else folder


def declared_classes(masks: Path) -> list[tuple[str, Value]]:
    """The names in a ``labelmap.txt`` or ``class_names.txt`` beside or among the masks."""
    for folder in (masks, masks.parent) if masks.name == MASKS else (masks,):
        if (path := folder / "labelmap.txt").is_file():
            return [_coloured_class(line, path) for line in _class_lines(path)]
        if (path := folder / "class_names.txt").is_file():
            return [(name.strip("_"), index) for index, name in enumerate(_class_lines(path))]
    return []


def _class_lines(path: Path) -> list[str]:
    if lines := read_lines(path):
        return lines
    raise InputError(f"{path} names no class. Export it again, or use --class.")


def split_lists(masks: Path) -> dict[str, Path]:
    """The lists of training and validation photos, if the folder has both."""
    lists = {split: masks.parent / SPLIT_LISTS / f"{split}.txt" for split in ("train", "val")}
    return lists if masks.name == MASKS and all(path.is_file() for path in lists.values()) else {}


def _coloured_class(line: str, path: Path) -> tuple[str, Value]:
    parts = LABELMAP_LINE.fullmatch(line)
    if not parts:
        raise InputError(f"{path} has the line {line[:60]!r}, which is not name:R,G,B::. Mend it, or use --class.")
    return parts[1], as_value(map(int, parts.group(2, 3, 4)))
