"""Reads a COCO file's polygons and run-length codes into the pixels that pycocotools gives."""

from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from mmseg_shm.io.labels.drawings import Drawing, Outline, Shape, box_only, checked_points, read_json, reading
from mmseg_shm.io.labels.run_lengths import paint_runs


class RunLengths(NamedTuple):
    value: str
    segmentation: Any

    def paint(self, canvas: Image.Image, ink: int) -> None:
        size = [canvas.height, canvas.width]
        if list(self.segmentation["size"]) != size:
            raise ValueError(f"a run-length code is for the size {self.segmentation['size']}, not {size}")
        paint_runs(canvas, self.segmentation["counts"], ink)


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
