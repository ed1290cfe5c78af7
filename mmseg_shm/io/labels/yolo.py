"""Reads YOLO's polygons: a text file for each photo, with a class index and x y pairs from 0 to 1 on each line."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmseg_shm.io.files import read_lines
from mmseg_shm.io.labels.drawings import Drawing, Outline, box_only, checked_points, reading

FARTHEST_OUTSIDE = 1.5  # A file with larger numbers is in pixels.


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
