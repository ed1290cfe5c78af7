"""Draws label layers over photos. Pictures are 8-bit BGR."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmseg_shm.images import colour_table
from mmseg_shm.layers import Colour, Layer

OPACITY = 0.55
GAP = 4
PAPER = (255, 255, 255)
INK = (30, 30, 30)
# A class with this colour is background, and leaves the photo as it is.
CLEAR = (0, 0, 0)

Caption = tuple[str, Colour | None]


def overlay(photo: np.ndarray, classes: np.ndarray, layer: Layer) -> np.ndarray:
    """Tint the photo with each pixel's class colour. Unlabelled pixels turn white."""
    table = colour_table(layer.palette)
    classes = np.ascontiguousarray(classes, np.uint8)
    colours = cv2.applyColorMap(classes, np.ascontiguousarray(table[:, None, ::-1]))
    tinted = cv2.addWeighted(photo, 1 - OPACITY, colours, OPACITY, 0)
    return cv2.copyTo(photo, cv2.LUT(classes, (table == CLEAR).all(1).astype(np.uint8)), tinted)


def with_legend(picture: np.ndarray, layer: Layer) -> np.ndarray:
    swatches = zip(layer.classes, map(tuple, layer.palette), strict=True)
    captions = tuple((name, colour) for name, colour in swatches if colour != CLEAR)
    return np.vstack([picture, _caption_strip(captions, picture.shape[1], _text_size(picture))])


def with_title(picture: np.ndarray, title: str) -> np.ndarray:
    return np.vstack([_caption_strip(((title, None),), picture.shape[1], _text_size(picture)), picture])


def side_by_side(pictures: Sequence[np.ndarray]) -> np.ndarray:
    gap = np.full((len(pictures[0]), GAP, 3), PAPER, np.uint8)
    return np.hstack([part for picture in pictures for part in (gap, picture)][1:])


def comparison(
    photo: np.ndarray, layers: Sequence[Layer], predictions: Sequence[np.ndarray], truths: Sequence[np.ndarray]
) -> np.ndarray:
    """A row for each layer: photo, prediction and, unless ``truths`` is empty, truth."""
    rows = []
    for index, layer in enumerate(layers):
        panels = {"photo": photo, "prediction": overlay(photo, predictions[index], layer)}
        if truths:
            panels["truth"] = overlay(photo, truths[index], layer)
        rows.append(with_legend(side_by_side([with_title(panel, title) for title, panel in panels.items()]), layer))
    return np.vstack(rows)


def _text_size(picture: np.ndarray) -> int:
    return max(12, min(picture.shape[:2]) // 36)


@lru_cache(maxsize=16)
def _caption_strip(captions: tuple[Caption, ...], width: int, size: int) -> np.ndarray:
    """Texts, each after its colour swatch if it has one, wrapped to ``width``."""
    font = ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", size)
    margin, line_height = size // 2, size * 3 // 2
    x, y, places = margin, margin, []
    for text, colour in captions:
        length = round(font.getlength(text)) + (line_height if colour else 0)
        if x > margin and x + length > width:
            x, y = margin, y + line_height
        places.append((x, y))
        x += length + size

    strip = Image.new("RGB", (width, y + line_height), PAPER)
    draw = ImageDraw.Draw(strip)
    for (text, colour), (x, y) in zip(captions, places, strict=True):
        if colour:
            draw.rectangle((x, y, x + size, y + size), fill=colour, outline=INK)
        draw.text((x + (line_height if colour else 0), y + size // 2), text, INK, font, anchor="lm")
    return np.asarray(strip)[..., ::-1]
