"""Reads the annotations.xml of a "CVAT for images" export."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from mmseg_shm.io.labels.drawings import Drawing, Outline, Shape, box_only, checked_points, reading

ELLIPSE_CORNERS = 90
NO_AREA = ("tag", "points", "skeleton")


class BoxedMask(NamedTuple):
    """``runs`` go row by row through a box, and start with pixels outside the shape."""

    value: str
    corner: tuple[int, int]
    size: tuple[int, int]
    runs: np.ndarray

    def paint(self, canvas: Image.Image, ink: int) -> None:
        if self.runs.sum() != self.size[0] * self.size[1] or self.runs.sum() > 4 * canvas.width * canvas.height:
            raise ValueError("a mask does not fill its box")
        is_inside = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        canvas.paste(ink, self.corner, Image.fromarray(is_inside.reshape(self.size)))


def read_cvat(path: Path) -> list[tuple[str, Drawing]]:
    """Each image's name and shapes."""
    with reading(path, "a CVAT file for images", 'Export it again as "CVAT for images"'):
        root = ElementTree.fromstring(path.read_bytes().lstrip())
        for element in root.iter():
            element.tag, element.attrib = element.tag.lower(), {key.lower(): text for key, text in element.items()}
        if root.find("image") is None:
            raise ValueError("it lists no image")
        return [(_name(image), _drawing(path, image)) for image in root.findall("image")]


def _name(image: ElementTree.Element) -> str:
    """A project's export has a folder of photos for each subset."""
    return "/".join(filter(None, (image.get("subset"), image.attrib["name"].replace("\\", "/"))))


def _drawing(path: Path, image: ElementTree.Element) -> Drawing:
    drawn = sorted((one for one in image if one.tag not in NO_AREA), key=lambda one: int(one.get("z_order", 0)))
    size = int(image.attrib["height"]), int(image.attrib["width"])
    return Drawing(path, size, [_shape(one.tag, one.attrib) for one in drawn])


def _shape(kind: str, given: Mapping[str, str]) -> Shape:
    label = " ".join(given["label"].split())

    def numbers(*names: str) -> np.ndarray:
        return np.array([given[name] for name in names], float)

    def turned(centre: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        points = offsets * np.exp(1j * np.radians(float(given.get("rotation", 0))))
        return checked_points(centre + np.column_stack([points.real, points.imag]))

    match kind:
        case "polygon" | "polyline":
            points = checked_points([point.split(",") for point in given["points"].strip("; ").split(";")])
            return Outline(label, "line" if kind == "polyline" else kind, points)
        case "box":
            low, high = numbers("xtl", "ytl"), numbers("xbr", "ybr")
            half = complex(*(high - low) / 2)
            corners = turned((low + high) / 2, np.array([half, half.conjugate(), -half, -half.conjugate()]))
            return box_only(label, low, high)._replace(points=corners)
        case "ellipse":
            (across, down), angles = numbers("rx", "ry"), np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS)
            offsets = across * np.cos(angles) + 1j * down * np.sin(angles)
            return Outline(label, "polygon", turned(numbers("cx", "cy"), offsets))
        case "mask":
            left, top, height, width = map(int, numbers("left", "top", "height", "width"))
            return BoxedMask(label, (left, top), (height, width), np.array(given["rle"].split(","), np.int64))
    raise ValueError(f"it has a shape of the kind {kind}, which is no outline")
