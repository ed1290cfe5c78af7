"""Reads mask images of any mode into class indices, through an explicit table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from mmseg_shm.errors import InputError
from mmseg_shm.io.images import open_image
from mmseg_shm.layers import Colour

# A grey level, a palette index, a colour or a shape's label. A grey colour is always written as its level.
Value = int | Colour | str
ClassTable = Mapping[Any, Any]  # From Value to class index.

MAX_COLOURS = 256
# JPEG ringing stays near an edge; a patch this wide between these levels was drawn as a third class.
THIRD_LEVEL_RANGE = (40, 215)
THIRD_LEVEL_PATCH = 7
LEAST_SOFT_LEVELS = 5  # As halving a mask of two levels gives.


@dataclass(frozen=True)
class MaskFile:
    """A decoded mask.

    Attributes:
        codes: (height, width) small integers.
        readings: What each code in use means, the likelier reading first. A palette image has two:
            its indices and its colours.
        lossy: It is a JPEG, split at half.
        soft: It has one class with soft edges, at these codes once it is split at half.
    """

    path: Path
    codes: np.ndarray
    readings: tuple[dict[int, Value], ...]
    lossy: bool = False
    soft: MaskFile | None = None

    @property
    def size(self) -> tuple[int, ...]:
        return self.codes.shape

    @property
    def values(self) -> set[Value]:
        return set((self.soft or self).readings[0].values())

    @property
    def palette(self) -> dict[int, Value]:
        """The colour of each index in use, if it is the indices that count."""
        if len(self.readings) == 1 or any(code != value for code, value in self.readings[0].items()):
            return {}
        return self.readings[1]

    def classes(self, table: ClassTable) -> np.ndarray:
        """(height, width) uint8. A value that ``table`` lacks is an error, never a class."""
        if self.lossy:
            return _lookup(self.codes, self._lossy_table(table))
        # A table of colours has 0 for black, which is not the index 0 of every palette.
        by_colour = self.palette and not any(isinstance(value, int) and 0 < value < 255 for value in table)
        for reading in self.readings[::-1] if by_colour else self.readings:
            if all(value in table for value in reading.values()):
                return _lookup(self.codes, {code: table[value] or 0 for code, value in reading.items()})
        if self.soft:
            return self.soft.classes(table)
        raise unknown_values(self.path, self.values, table)

    def _lossy_table(self, table: ClassTable) -> dict[int, int]:
        if len(set(table.values()) - {None}) > 2 or 0 not in table or 255 not in table:
            raise InputError(
                f"{self.path} is a JPEG, which keeps only two classes apart, drawn as 0 and 255. "
                "Export the masks again as PNG."
            )
        return {0: table[0], 1: table[255] or 0}


def unknown_values(path: Path, values: set[Value], table: ClassTable) -> InputError:
    return InputError(
        f"{path} holds {describe(values - table.keys())}, which no class has; the classes have "
        f"{describe(table)}. Give each value a class, or mend the labels."
    )


def read_mask(path: Path) -> MaskFile:
    mask = _decoded(path)
    return replace(mask, soft=_split_at_half(mask))


def _split_at_half(mask: MaskFile) -> MaskFile | None:
    """For a mask with many shades of one colour, of which none but the extremes fills a patch."""
    reading = mask.readings[-1] if mask.palette else mask.readings[0]
    if len(reading) < LEAST_SOFT_LEVELS:
        return None
    colours = np.array([np.broadcast_to(value, 3) for value in reading.values()])
    strengths, full = colours.max(1), 255 if colours.max() <= 255 else 65535
    hue = colours[strengths.argmax()] / strengths.max()
    if strengths.max() <= full / 2 or np.abs(colours - strengths[:, None] * hue).max() > 2:
        return None
    levels = _lookup(mask.codes, dict(zip(reading, (255 * strengths // full).tolist(), strict=True)))
    if not ((levels > THIRD_LEVEL_RANGE[0]) & (levels < levels.max())).any():
        return None  # Class indices, and 255 for unlabelled.
    patch = np.ones((THIRD_LEVEL_PATCH, THIRD_LEVEL_PATCH), np.uint8)
    is_flat = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, patch) == 0
    if (is_flat & (levels > 0) & (levels < levels.max())).any():
        return None
    # A thin line never reaches its full colour once it is blurred.
    values = (as_value(np.rint(full * hue).astype(int).tolist()), as_value(colours[strengths.argmax()].tolist()))
    return MaskFile(mask.path, (levels > 127).view(np.uint8), tuple({0: 0, 1: value} for value in values))


def _decoded(path: Path) -> MaskFile:
    with open_image(path) as image:
        lossy = image.format == "JPEG"
        ImageOps.exif_transpose(image, in_place=True)
        if lossy:
            return _two_levels(path, np.asarray(image.convert("L")))
        if image.mode == "P":
            return _from_palette(path, image)
        if image.mode in ("1", "L"):
            grey = image.convert("L")
            return MaskFile(path, np.asarray(grey), ({code: code for code in _codes_in(grey)},))
        if image.mode.startswith(("I", "F")):
            levels, codes = np.unique(np.asarray(image), return_inverse=True)
            if (levels % 1).any():
                raise InputError(f"{path} holds fractions. Save it with one whole number for each class.")
            return MaskFile(path, codes.reshape(image.height, -1), (dict(enumerate(map(int, levels))),))
        return _from_colours(path, image)


def as_value(value: int | str | Iterable[int]) -> Value:
    if isinstance(value, int | str):
        return value
    red, green, blue = value
    return red if red == green == blue else (red, green, blue)


def describe(values: Iterable[Value], most: int = 12) -> str:
    """Values as ``--class`` takes them."""
    texts = [
        "#{:02x}{:02x}{:02x}".format(*value) if isinstance(value, tuple) else repr(value) for value in in_order(values)
    ]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def in_order(values: Iterable[Value]) -> list[Value]:
    return sorted(values, key=lambda value: (type(value).__name__, value))


def _codes_in(image: Image.Image) -> list[int]:
    return [code for code, count in enumerate(image.histogram()) if count]


def _lookup(codes: np.ndarray, classes: dict[int, int]) -> np.ndarray:
    table = np.zeros(max(256, max(classes) + 1), np.uint8)
    table[list(classes)] = list(classes.values())
    return cv2.LUT(codes, table) if codes.dtype == np.uint8 else table[codes]


def _two_levels(path: Path, grey: np.ndarray) -> MaskFile:
    low, high = THIRD_LEVEL_RANGE
    between = ((grey > low) & (grey < high)).view(np.uint8)
    patch = np.ones((THIRD_LEVEL_PATCH, THIRD_LEVEL_PATCH), np.uint8)
    if cv2.erode(between, patch, borderValue=(0,)).any() or 0 < grey.max() <= 127:
        raise InputError(f"{path} is a JPEG with other levels than black and white. Export the masks again as PNG.")
    return MaskFile(path, (grey > 127).view(np.uint8), ({0: 0, 1: 255},), lossy=True)


def _from_palette(path: Path, image: Image.Image) -> MaskFile:
    palette = np.zeros((MAX_COLOURS, 3), int)
    entries = np.reshape(image.getpalette() or [], (-1, 3))
    palette[: len(entries)] = entries
    indices: dict[int, Value] = {code: code for code in _codes_in(image)}
    colours = {code: as_value(palette[code].tolist()) for code in indices}
    readings: tuple[dict[int, Value], ...] = (indices, colours)
    if len(set(colours.values())) < len(indices):  # The colours cannot tell the classes apart.
        readings = (indices,)
    elif (palette == palette[:, :1]).all() or _is_web_palette(palette):
        readings = (colours, indices)  # A converted picture, whose indices are accidents of the program.
    return MaskFile(path, np.asarray(image), readings)


def _is_web_palette(palette: np.ndarray) -> bool:
    """The 6x6x6 colour cube that Pillow and GIMP convert pictures to by default."""
    return not (palette % 51).any() and len(np.unique(palette, axis=0)) == 6**3


def _from_colours(path: Path, image: Image.Image) -> MaskFile:
    pixels = np.array(image.convert("RGBA"))
    packed = pixels.view("<u4")[..., 0]
    alpha = pixels[..., 3]
    if alpha.min() < 255 and not pixels[alpha > 0, :3].any():  # Drawn in the alpha channel alone.
        pixels[..., :3] = alpha[..., None]
    elif len(_codes_in(Image.fromarray(alpha))) >= LEAST_SOFT_LEVELS:
        alpha *= alpha > alpha.max() // 2
    packed *= alpha > 0  # Painting programs leave any colour under a transparent pixel.
    pixels[..., 3] = 0
    counted = Image.fromarray(pixels).getcolors(MAX_COLOURS)
    if counted is None:
        raise InputError(f"{path} has more than {MAX_COLOURS} colours, as a photo does. Check the folder of masks.")
    colours = np.sort(np.array([colour for _, colour in counted], np.uint8).view("<u4")[:, 0])
    values = [as_value(colour[:3]) for colour in colours[:, None].view(np.uint8).tolist()]
    return MaskFile(path, np.searchsorted(colours, packed).astype(np.uint8), (dict(enumerate(values)),))
