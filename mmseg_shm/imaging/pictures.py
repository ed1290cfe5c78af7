"""Draws label layers and depth over photos. Pictures are 8-bit BGR."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib.metadata import distribution

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmseg_shm.io.maps import UNLABELLED_COLOUR, Maps, colour_table
from mmseg_shm.layers import CLEAR, DEPTH, NO_DEPTH, UNLABELLED, Colour, Layer

OPACITY = 0.55
GAP = 4
PAPER = (255, 255, 255)
INK = (30, 30, 30)
CLOSE_UP = 4
EDGE_COLOURS = {"true edge": (0, 255, 0), "predicted edge": (255, 0, 255)}

Caption = tuple[str, Colour | None]


def overlay(photo: np.ndarray, classes: np.ndarray, layer: Layer) -> np.ndarray:
    """Tint the photo with each pixel's class colour. Unlabelled pixels turn white."""
    table = colour_table(layer.palette)
    classes = np.ascontiguousarray(classes, np.uint8)
    colours = cv2.applyColorMap(classes, np.ascontiguousarray(table[:, None, ::-1]))
    tinted = cv2.addWeighted(photo, 1 - OPACITY, colours, OPACITY, 0)
    return cv2.copyTo(photo, cv2.LUT(classes, (table == CLEAR).all(1).astype(np.uint8)), tinted)


def depth_range(metres: np.ndarray) -> tuple[float, float]:
    """The range to colour, without the outermost percent, which would flatten the rest."""
    sampled = metres[:: max(1, len(metres) // 256), :: max(1, metres.shape[1] // 256)]
    measured = sampled[sampled > NO_DEPTH]
    near, far = np.percentile(measured, (1, 99)) if len(measured) else (0.0, 1.0)
    return float(near), float(max(far, near + 0.1))


def depth_picture(metres: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    """Near is bright and far is dark. Pixels with no depth are white."""
    near, far = span
    brightness = ((far - metres) * (255 / (far - near))).clip(0, 255).astype(np.uint8)
    picture = cv2.applyColorMap(brightness, cv2.COLORMAP_VIRIDIS)
    picture[metres <= NO_DEPTH] = PAPER
    return picture


def with_legend(picture: np.ndarray, layer: Layer, *more: Caption) -> np.ndarray:
    swatches = zip(layer.classes, map(tuple, layer.palette), strict=True)
    captions = tuple((name, colour) for name, colour in swatches if colour != CLEAR) + more
    return np.vstack([picture, _caption_strip(captions, picture.shape[1], _text_size(picture))])


def with_colour_bar(picture: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    from matplotlib.ticker import MaxNLocator

    size, width = _text_size(picture), picture.shape[1]
    left, length = 2 * size, max(2, min(width - 4 * size, 40 * size))
    bar = depth_picture(np.linspace(max(span[0], 1e-6), span[1], length)[None].repeat(size, 0), span)
    strip = Image.new("RGB", (width, 3 * size), PAPER)
    strip.paste(Image.fromarray(bar[..., ::-1]), (left, size // 2))
    draw = ImageDraw.Draw(strip)
    for metres in MaxNLocator(max(2, length // (6 * size))).tick_values(*span):
        if span[0] <= metres <= span[1]:
            x = left + round((metres - span[0]) / (span[1] - span[0]) * (length - 1))
            draw.line((x, size * 3 // 2, x, size * 7 // 4), INK)
            draw.text((x, size * 7 // 4), f"{metres:g} m", INK, _font(size), anchor="ma")
    return np.vstack([picture, np.asarray(strip)[..., ::-1]])


def with_title(picture: np.ndarray, title: str) -> np.ndarray:
    size = _text_size(picture)
    return np.vstack([_caption_strip(((title, None),), picture.shape[1], size), picture])


def side_by_side(pictures: Sequence[np.ndarray]) -> np.ndarray:
    gap = np.full((len(pictures[0]), GAP, 3), PAPER, np.uint8)
    parts = [pictures[0]]
    for picture in pictures[1:]:
        parts += [gap, picture]
    return np.hstack(parts)


def task_picture(photo: np.ndarray, layers: Sequence[Layer], task: str, values: np.ndarray) -> np.ndarray:
    """One layer over the photo with its legend, or depth with its colour bar."""
    if task == DEPTH:
        span = depth_range(values)
        return with_colour_bar(depth_picture(values, span), span)
    layer = next(layer for layer in layers if layer.name == task)
    return with_legend(overlay(photo, values, layer), layer)


def edges_close_up(photo: np.ndarray, predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Both maps' edges on the part of the photo where they differ most, enlarged to the photo's size."""
    size, part = photo.shape[1::-1], [max(1, length // CLOSE_UP) for length in photo.shape[1::-1]]
    errors = ((predicted != true) & (true != UNLABELLED)).astype(np.float32)
    centre = cv2.minMaxLoc(cv2.blur(cv2.blur(errors, part), part))[3]
    left, top = np.clip(np.subtract(centre, np.floor_divide(part, 2)), 0, np.subtract(size, part))
    window = slice(top, top + part[1]), slice(left, left + part[0])
    picture = cv2.resize(photo[window], size, interpolation=cv2.INTER_LINEAR)
    for classes, colour in zip((true, predicted), EDGE_COLOURS.values(), strict=True):
        enlarged = cv2.resize(classes[window].astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        picture[cv2.morphologyEx(enlarged, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0] = colour[::-1]
    return picture


def edge_comparison(photo: np.ndarray, layers: Sequence[Layer], predicted: Maps, true: Maps) -> np.ndarray:
    panels = [with_title(edges_close_up(photo, predicted[one.name], true[one.name]), one.name) for one in layers]
    return with_legend(side_by_side(panels), Layer("edges", list(EDGE_COLOURS), list(EDGE_COLOURS.values())))


def comparison(photo: np.ndarray, layers: Sequence[Layer], columns: Mapping[str, Maps]) -> np.ndarray:
    """A row for each layer and for depth: the photo, then each titled column. The last column sets the depth range."""

    def row(panels: Sequence[np.ndarray]) -> np.ndarray:
        return side_by_side(list(map(with_title, (photo, *panels), ("photo", *columns), strict=True)))

    unlabelled = [("unlabelled", UNLABELLED_COLOUR)] if len(columns) > 1 else []
    rows = [
        with_legend(row([overlay(photo, maps[layer.name], layer) for maps in columns.values()]), layer, *unlabelled)
        for layer in layers
    ]
    if depths := [maps[DEPTH] for maps in columns.values() if DEPTH in maps]:
        span = depth_range(depths[-1] if depths[-1].any() else depths[0])
        rows.append(with_colour_bar(row([depth_picture(metres, span) for metres in depths]), span))
    return np.vstack(rows)


def _text_size(picture: np.ndarray) -> int:
    return max(12, min(picture.shape[:2]) // 36)


@lru_cache(maxsize=4)
def _font(size: int) -> ImageFont.FreeTypeFont:
    # matplotlib has a font with many scripts, but takes a third of a second to import.
    return ImageFont.truetype(
        str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")), size
    )


@lru_cache(maxsize=16)
def _caption_strip(captions: tuple[Caption, ...], width: int, size: int) -> np.ndarray:
    """Texts, each after its colour swatch if it has one, wrapped to ``width``."""
    margin, line_height = size // 2, size * 3 // 2
    x, y, places = margin, margin, []
    for text, colour in captions:
        length = round(_font(size).getlength(text)) + (line_height if colour else 0)
        if x > margin and x + length > width:
            x, y = margin, y + line_height
        places.append((x, y))
        x += length + size

    strip = Image.new("RGB", (width, y + line_height), PAPER)
    draw = ImageDraw.Draw(strip)
    for (text, colour), (x, y) in zip(captions, places, strict=True):
        if colour:
            draw.rectangle((x, y, x + size, y + size), fill=colour, outline=INK)
        draw.text((x + (line_height if colour else 0), y + size // 2), text, INK, _font(size), anchor="lm")
    return np.asarray(strip)[..., ::-1]
