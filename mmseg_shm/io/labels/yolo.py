"""Reads YOLO's polygons: a text file for each photo, with a class index and x y pairs from 0 to 1 on each line."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mmseg_shm.io.files import child_named, read_lines, read_text
from mmseg_shm.io.labels.drawings import Drawing, Outline, box_only, checked_points, reading

FARTHEST_OUTSIDE = 1.5  # A file with larger numbers is in pixels.


def description_in(folder: Path) -> Path | None:
    """By its usual name, or else the only YAML file that names classes."""
    if usual := child_named(folder, "data.yaml", "data.yml", "dataset.yaml"):
        return usual
    others = [path for path in folder.glob("*.y*ml") if re.search(rb"(?im)^\W*names *:", path.read_bytes())]
    return others[0] if len(others) == 1 else None


def read_description(path: Path) -> dict[str, Any]:
    """With keys in lower case, and the ``names`` as a list."""
    with reading(path, "a description of YOLO data"):
        try:
            # Other loaders would take a class called "no" for a boolean.
            document = yaml.load(read_text(path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error
        document = {key.lower(): value for key, value in document.items()}
        names = document["names"]
        if isinstance(names, dict):
            names = [names[str(index)] for index in range(len(names))]
        if not isinstance(names, list) or not names:
            raise ValueError("its names are no list")
        return {**document, "names": [" ".join(name.split()) for name in names]}


def class_names(labels: Path) -> list[str]:
    """From the nearest description or classes.txt, among the labels or above them. Empty if there is neither."""
    for level, folder in enumerate([labels.resolve(), *labels.resolve().parents[:3]]):
        if path := description_in(folder):
            return read_description(path)["names"]
        if level < 2 and (path := child_named(folder, "classes.txt", "obj.names")):
            return read_lines(path)
    return []


def read_yolo(path: Path, size: Sequence[int], names: Sequence[str]) -> Drawing:
    with reading(path, "a file of YOLO polygons"):
        shapes = [_shape(re.split(r"[\s,;]+", line.strip(",;")), size, names) for line in read_lines(path)]
        return Drawing(path, (size[0], size[1]), shapes)


def _shape(cells: Sequence[str], size: Sequence[int], names: Sequence[str]) -> Outline:
    if not 0 <= (index := int(cells[0])) < len(names):
        raise ValueError(f"it has the class {index}, but only {len(names)} classes are named")
    numbers = np.array(cells[1:], float)
    if len(numbers) < 4 or len(numbers) % 2 or np.abs(numbers).max() > FARTHEST_OUTSIDE:
        raise ValueError("a line is not a class and then x y pairs from 0 to 1")
    points = checked_points(numbers) * size[::-1]
    if len(points) == 2:
        centre, sides = points
        return box_only(names[index], centre - sides / 2, centre + sides / 2)
    return Outline(names[index], "polygon", points)
