"""The report's pictures of one photo: a preview, its layers, tiles to zoom into, and a crop of each defect."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mmseg_shm.imaging.pictures import depth_picture, depth_range, task_picture
from mmseg_shm.imaging.resizing import resize_labels, shrink
from mmseg_shm.inspection.findings import Defect, Inspection
from mmseg_shm.io.images import write_picture
from mmseg_shm.io.maps import colour_table, write_image
from mmseg_shm.layers import CLEAR, DEPTH, UNLABELLED, Layer

PREVIEW_SIDE, CROP_SIZE = 1920, (300, 400)
TILE = 1024
CROP_MARGIN, LEAST_CROP_HEIGHT = 1.3, 75
OUTLINE_GAP = 3  # Pixels between a defect and the line around it, which would otherwise hide a thin one.


class Preview:
    def __init__(self, found: Inspection) -> None:
        self.found, self.photo = found, shrink(found.photo, PREVIEW_SIDE)
        self.factor = self.photo.shape[1] / found.photo.shape[1]
        self.maps = {task: resize_labels(values, self.photo.shape[:2]) for task, values in found.maps.items()}
        self.layers = {layer.name: layer for layer in found.layers}
        for defect in found.defects if self.factor < 1 else ():
            if defect.region.thickness * self.factor < 2:  # Sampling would break it into dots.
                x, y = (defect.region.pixels * self.factor).astype(int).T
                index = self.layers[defect.layer].classes.index(defect.class_name)
                self.maps[defect.layer][y.clip(max=len(self.photo) - 1), x] = index
        self.depth_span = depth_range(self.maps[DEPTH]) if DEPTH in self.maps else None

    def overlay(self, task: str) -> np.ndarray:
        return task_picture(self.photo, self.found.layers, task, self.maps[task])

    def write(self, folder: Path) -> list[list[int]]:
        """Returns the left, top, width and height of each tile."""
        pictures = {"photo.jpg": self.photo}
        if self.depth_span:
            pictures["depth.jpg"] = depth_picture(self.maps[DEPTH], self.depth_span)
        for name, picture in pictures.items():
            write_picture(folder / name, picture)
        for number, layer in enumerate(self.found.layers):
            _write_see_through(folder / f"layer{number}.png", self.maps[layer.name], layer)
        for defect in self.found.defects:
            write_picture(folder / f"{defect.id}.jpg", self._crop(defect))
        return self._write_tiles(folder) if self.factor < 1 else []

    def _write_tiles(self, folder: Path) -> list[list[int]]:
        """The photo at full resolution, wherever it has a defect."""
        is_wanted = np.zeros(np.array(self.found.photo.shape[:2]) // TILE + 1, bool)
        for defect in self.found.defects:
            is_wanted[tuple(defect.region.pixels.T[::-1] // TILE)] = True
        tiles = []
        for top, left in (TILE * np.argwhere(is_wanted)).tolist():
            tile = self.found.photo[top : top + TILE, left : left + TILE]
            write_picture(folder / f"x{left}-y{top}.jpg", tile, cv2.IMWRITE_JPEG_QUALITY, 90)
            tiles.append([left, top, *tile.shape[1::-1]])
        return tiles

    def _crop(self, defect: Defect) -> np.ndarray:
        left, top, right, bottom = defect.region.box
        height, width = CROP_SIZE
        tall = max(LEAST_CROP_HEIGHT, CROP_MARGIN * max(bottom - top, (right - left) * height / width))
        whole = np.array(self.found.photo.shape[1::-1])
        span = np.minimum(np.array([tall * width / height, tall]), whole).astype(int)
        corner = ((np.array([left + right, top + bottom]) - span) // 2).clip(0, whole - span)
        zoom = min(np.array([width, height]) / span)
        # The preview has all the detail that a large crop can show, in far fewer pixels.
        source, factor = (self.photo, self.factor) if zoom <= self.factor else (self.found.photo, 1.0)
        (x0, y0), (x1, y1) = (corner * factor).astype(int), np.ceil((corner + span) * factor).astype(int)
        size = np.maximum(1, np.rint(span * zoom)).astype(int).tolist()
        crop = cv2.resize(
            source[y0:y1, x0:x1], size, interpolation=cv2.INTER_AREA if zoom < factor else cv2.INTER_CUBIC
        )

        rings = [np.rint((ring - corner + 0.5) * zoom - 0.5).astype(np.int32) for ring in defect.region.outline]
        area = cv2.fillPoly(np.zeros(crop.shape[:2], np.uint8), rings, (1,))
        cv2.polylines(area, rings, True, (1,), round(zoom) + 2 * OUTLINE_GAP)
        layer = self.layers[defect.layer]
        colour = tuple(map(int, layer.palette[layer.classes.index(defect.class_name)][::-1]))
        around = cv2.findContours(area, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        return cv2.polylines(crop, around, True, colour, 1, cv2.LINE_AA)


def _write_see_through(path: Path, classes: np.ndarray, layer: Layer) -> None:
    table = colour_table(layer.palette)
    opacity = np.where((table == CLEAR).all(1) | (np.arange(256) == UNLABELLED), 0, 255).astype(np.uint8)
    image = Image.fromarray(classes)
    image.putpalette(table.tobytes())
    write_image(path, image, compress_level=1, transparency=opacity.tobytes())
