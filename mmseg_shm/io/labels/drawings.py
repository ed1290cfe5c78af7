"""Labels that are drawn shapes, not pixels. Each shape's value is its label's text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

from mmseg_shm.errors import InputError
from mmseg_shm.io.images import MAX_MEGAPIXELS
from mmseg_shm.io.labels.masks import Value, unknown_values
from mmseg_shm.io.labels.run_lengths import paint_runs

UNDRAWN = 0  # The value of pixels that no shape covers.
IGNORE_LABEL = "__ignore__"
LINE_WIDTH = 3  # Pixels, for a crack that was drawn as a line by a tool that gives lines no width.
FARTHEST_POINT = 200_000  # Rasterisers walk along every edge, also outside the picture.
MALFORMED = (ArithmeticError, AttributeError, LookupError, OSError, RecursionError, SyntaxError, TypeError, ValueError)


class Shape(Protocol):
    @property
    def value(self) -> Value: ...

    def paint(self, canvas: Image.Image, ink: int) -> None: ...


class Outline(NamedTuple):
    """A ``polygon`` or a ``line``. Its points are (x, y), from the corner of the first pixel."""

    value: Value
    kind: str
    points: np.ndarray
    box_of: str | None = None  # The class of which it is only the bounding box.

    def paint(self, canvas: Image.Image, ink: int) -> None:
        if self.kind == "line":
            ImageDraw.Draw(canvas).line((self.points - 0.5).round().ravel().tolist(), ink, LINE_WIDTH, "curve")
        else:
            paint_polygon(canvas, self.points, ink)


def box_only(name: str, corner: Any, opposite: Any) -> Outline:
    """A box says that its class is somewhere in it, so its pixels are unlabelled."""
    (left, top), (right, bottom) = checked_points([corner, opposite])
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return Outline(IGNORE_LABEL, "polygon", corners, box_of=name)


def is_box(shape: Shape) -> bool:
    return isinstance(shape, Outline) and shape.box_of is not None


def paint_polygon(canvas: Image.Image, points: np.ndarray, ink: int) -> None:
    if len(points) > 2:  # pycocotools would take two points for a box.
        (code,) = coco_mask.frPyObjects([points.ravel().tolist()], canvas.height, canvas.width)
        paint_runs(canvas, code["counts"].decode(), ink)


@dataclass(frozen=True)
class Drawing:
    """Later shapes cover earlier ones. ``size`` is (height, width)."""

    path: Path
    size: tuple[int, int]
    shapes: Sequence[Shape]

    def __post_init__(self) -> None:
        if min(self.size) < 1 or self.size[0] * self.size[1] > MAX_MEGAPIXELS * 10**6:
            raise ValueError(f"a size of {self.size[1]}x{self.size[0]} is empty or above {MAX_MEGAPIXELS} megapixels")

    @property
    def values(self) -> set[Value]:
        return {UNDRAWN, *(shape.value for shape in self.shapes)}

    def classes(self, table: Mapping[Any, int | None]) -> np.ndarray:
        """(height, width) uint8. Shapes whose class is None belong to another layer, and cover nothing."""
        if not self.values <= table.keys():
            raise unknown_values(self.path, self.values, table)
        canvas = Image.new("L", self.size[::-1], table[UNDRAWN])
        with reading(self.path, "a whole label file"):
            for shape in sorted(self.shapes, key=lambda shape: not is_box(shape)):  # An outline in a box still counts.
                if (ink := table[shape.value]) is not None:
                    shape.paint(canvas, ink)
        return np.array(canvas)


@contextmanager
def reading(path: Path, expected: str, remedy: str = "Export it again") -> Iterator[None]:
    """Turns whatever a malformed document raises in the block into a message."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. Restore it or check the path.") from error
    except MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not {expected}: {cause}. {remedy}.") from error


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def checked_points(points: Any) -> np.ndarray:
    """(count, 2) floats."""
    array = np.array(points, float).reshape(-1, 2)
    if not (np.abs(array) <= FARTHEST_POINT).all():
        raise ValueError("a point lies far outside the photo")
    return array
