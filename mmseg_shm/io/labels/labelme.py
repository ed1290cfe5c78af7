"""Reads LabelMe's JSON files, and dacl10k's, into the pixels that LabelMe's own export gives."""

import base64
import io
import math
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw

from mmseg_shm.io.images import shown_size
from mmseg_shm.io.labels.drawings import UNDRAWN, Drawing, checked_points, read_json, reading
from mmseg_shm.io.labels.masks import Value

LINE_WIDTH, POINT_RADIUS = 10, 5
BACKGROUND_LABEL = "_background_"


class LabelMeShape(NamedTuple):
    value: Value
    kind: str
    points: list[tuple[float, float]]
    mask_png: str | None

    def paint(self, canvas: Image.Image, ink: int) -> None:
        draw = ImageDraw.Draw(canvas)
        match self.kind, self.points:
            case "polygon" | "oriented_rectangle", [_, _, *_]:
                draw.polygon(self.points, fill=ink, outline=ink)
            case "line" | "linestrip", [_, *_]:
                draw.line(self.points, fill=ink, width=LINE_WIDTH)
            case "rectangle", [_, _, *_]:
                across, down = zip(*self.points, strict=True)
                draw.rectangle((min(across), min(down), max(across), max(down)), fill=ink, outline=ink)
            case ("circle", [(x, y), _]) | ("point", [(x, y)]):
                radius = math.dist(*self.points) if self.kind == "circle" else POINT_RADIUS
                draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill=ink, outline=ink)
            case "mask", [(x, y), _] if self.mask_png:
                mask = Image.open(io.BytesIO(base64.b64decode(self.mask_png))).convert("L")
                canvas.paste(ink, (int(x), int(y)), mask.point(lambda level: 255 * bool(level)))
            case _:
                raise ValueError(f"a {self.kind} of {len(self.points)} points cannot be drawn")


def read_labelme(path: Path, photo: Path | None = None) -> Drawing:
    with reading(path, "a LabelMe file"):
        document = read_json(path)
        return Drawing(path, _size(document, photo), list(map(_shape, document["shapes"])))


def _size(document: dict[str, Any], photo: Path | None) -> tuple[int, int]:
    """Of the picture that was drawn on. LabelMe too trusts a copy in the file over the size that it states."""
    if document.get("imageData"):
        with Image.open(io.BytesIO(base64.b64decode(document["imageData"]))) as copy:
            return copy.height, copy.width
    if photo and not (document.get("imageHeight") and document.get("imageWidth")):
        return shown_size(photo)
    return int(document["imageHeight"]), int(document["imageWidth"])


def is_labelme(path: Path) -> bool:
    return b"shapes" in path.read_bytes().replace(b"\0", b"")


def is_dacl10k(path: Path) -> bool:
    with reading(path, "a LabelMe file"):
        return "imageName" in read_json(path)


def _shape(entry: dict[str, Any]) -> LabelMeShape:
    label = " ".join((entry["label"] or "").split())
    if not label:
        raise ValueError("a shape has no label")
    points = [(x, y) for x, y in checked_points(entry["points"]).tolist()]
    value = UNDRAWN if label == BACKGROUND_LABEL else label
    return LabelMeShape(value, entry.get("shape_type") or "polygon", points, entry.get("mask"))
