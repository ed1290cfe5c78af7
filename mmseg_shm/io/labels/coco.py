"""Reads a COCO file's polygons and run-length codes into the pixels that pycocotools gives."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from pycocotools import mask as coco_mask

from mmseg_shm.io.labels.drawings import Drawing, checked_points, read_json, reading

# pycocotools trusts its input, and reads past the end of a code that is cut short.
WHOLE_CODE = re.compile(r"([P-o]{0,6}[0-O])+")


class CocoShape(NamedTuple):
    value: str
    segmentation: Any

    def paint(self, canvas: Image.Image, ink: int) -> None:
        for code in self._codes(canvas.height, canvas.width):
            mask = coco_mask.decode(code)
            if mask.sum(dtype=int) != coco_mask.area(code):
                raise ValueError("a run-length code does not fill its photo")
            canvas.paste(ink, mask=Image.fromarray(mask * 255))

    def _codes(self, height: int, width: int) -> list[dict]:
        if isinstance(self.segmentation, list):
            nested = self.segmentation if isinstance(self.segmentation[0], list) else [self.segmentation]
            # Fewer than three points enclose nothing, and pycocotools would take two for a box.
            polygons = [points.ravel().tolist() for points in map(checked_points, nested) if len(points) > 2]
            return [coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))] if polygons else []
        size, counts = [height, width], self.segmentation["counts"]
        if list(self.segmentation["size"]) != size:
            raise ValueError(f"a run-length code is for the size {self.segmentation['size']}, not {size}")
        if isinstance(counts, str) and WHOLE_CODE.fullmatch(counts):
            return [{"size": size, "counts": counts}]
        if isinstance(counts, list) and sum(counts) == height * width and min(counts) >= 0:
            return [coco_mask.frPyObjects({"size": size, "counts": counts}, height, width)]
        raise ValueError("a run-length code is damaged")


def read_coco(path: Path) -> list[tuple[str, Drawing]]:
    """Each image's ``file_name`` and shapes."""
    with reading(path, "a COCO file with masks"):
        document = read_json(path)
        names = {category["id"]: " ".join(category["name"].split()) for category in document["categories"]}
        shapes: dict[Any, list[CocoShape]] = {image["id"]: [] for image in document["images"]}
        if len(shapes) < len(document["images"]):
            raise ValueError("two images have the same id")
        for entry in document["annotations"]:
            if not entry.get("segmentation"):
                raise ValueError(f"the annotation {entry.get('id')} has no segmentation")
            if entry["image_id"] not in shapes or entry["category_id"] not in names:
                raise ValueError(f"the annotation {entry.get('id')} names an image or category that is not listed")
            shapes[entry["image_id"]].append(CocoShape(names[entry["category_id"]], entry["segmentation"]))
        return [
            (
                image["file_name"].replace("\\", "/"),
                Drawing(path, (int(image["height"]), int(image["width"])), shapes[image["id"]]),
            )
            for image in document["images"]
        ]
