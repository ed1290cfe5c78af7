"""Reads a COCO file's polygons and run-length codes into the pixels that pycocotools gives."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from mmseg_shm.io.labels.drawings import Drawing, Outline, Shape, box_only, checked_points, read_json, reading

WHOLE_CODE = re.compile(r"([P-o]{0,6}[0-O])+")


class RunLengths(NamedTuple):
    value: str
    segmentation: Any

    def paint(self, canvas: Image.Image, ink: int) -> None:
        """pycocotools would decode the whole photo for each shape."""
        size, counts = [canvas.height, canvas.width], self.segmentation["counts"]
        if list(self.segmentation["size"]) != size:
            raise ValueError(f"a run-length code is for the size {self.segmentation['size']}, not {size}")
        runs = _unpacked(counts) if isinstance(counts, str) else np.array(counts, np.int64)
        if runs.sum() != size[0] * size[1] or runs.min() < 0:
            raise ValueError("a run-length code is damaged")
        lengths, ends = runs[1::2], np.cumsum(runs)[1::2]
        x, y = np.divmod(np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum()), canvas.height)
        if len(x):
            mask = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1), bool)
            mask[y - y.min(), x - x.min()] = True
            canvas.paste(ink, (int(x.min()), int(y.min())), Image.fromarray(mask))


def _unpacked(code: str) -> np.ndarray:
    """Each number is signed, in digits of five bits with the lowest first. From the fourth on, it is a difference."""
    if not WHOLE_CODE.fullmatch(code):
        raise ValueError("a run-length code is damaged")
    digits = np.frombuffer(code.encode(), np.uint8).astype(np.int64) - ord("0")
    is_last = digits < 32
    starts = np.flatnonzero(np.r_[True, is_last[:-1]])
    places = np.arange(len(digits)) - np.repeat(starts, np.diff(starts, append=len(digits)))
    runs = np.add.reduceat(np.where(is_last & (digits >= 16), digits - 32, digits % 32) << 5 * places, starts)
    runs[1::2], runs[2::2] = np.cumsum(runs[1::2]), np.cumsum(runs[2::2])
    return runs


def read_coco(path: Path) -> list[tuple[str, Drawing]]:
    """Each image's ``file_name`` and shapes."""
    with reading(path, "a COCO file with masks"):
        document = read_json(path)
        names = {category["id"]: " ".join(category["name"].split()) for category in document["categories"]}
        shapes: dict[Any, list[Shape]] = {image["id"]: [] for image in document["images"]}
        if len(shapes) < len(document["images"]):
            raise ValueError("two images have the same id")
        for entry in document["annotations"]:
            if entry["image_id"] not in shapes or entry["category_id"] not in names:
                raise ValueError(f"the annotation {entry.get('id')} names an image or category that is not listed")
            shapes[entry["image_id"]] += _shapes(entry, names[entry["category_id"]])
        return [
            (
                image["file_name"].replace("\\", "/"),
                Drawing(path, (int(image["height"]), int(image["width"])), shapes[image["id"]]),
            )
            for image in document["images"]
        ]


def _shapes(entry: dict[str, Any], name: str) -> list[Shape]:
    segmentation = entry.get("segmentation")
    if isinstance(segmentation, dict) and segmentation:
        return [RunLengths(name, segmentation)]
    if segmentation and segmentation != [[]]:
        rings = segmentation if isinstance(segmentation[0], list) else [segmentation]
        return [Outline(name, "polygon", checked_points(ring)) for ring in rings if ring]
    if not entry.get("bbox"):
        raise ValueError(f"the annotation {entry.get('id')} has no segmentation")
    left, top, width, height = map(float, entry["bbox"])
    return [box_only(name, (left, top), (left + width, top + height))]
