"""Where a folder's masks come from: models, or files that someone drew or corrected."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.imaging.resizing import resize_labels
from mmseg_shm.inference.segmenter import Prediction
from mmseg_shm.io.exports import labels_in
from mmseg_shm.io.labels.declared import LAYERS_FILE
from mmseg_shm.io.labels.depth import DepthFile
from mmseg_shm.io.labels.drawings import read_json, reading
from mmseg_shm.io.labels.files import LabelSource
from mmseg_shm.io.labels.masks import ClassTable, as_value
from mmseg_shm.io.maps import UNLABELLED_COLOUR, check_same_aspect, task_path
from mmseg_shm.io.pairing import depth_index, find_labels
from mmseg_shm.io.survey import survey_classes
from mmseg_shm.kinds import DEFECT, KindChoices, settle, with_kinds
from mmseg_shm.layers import DEPTH, UNLABELLED, Layer, layers_of, tasks_of


class MaskSource(Protocol):
    """``identity`` and the ``files`` of a photo change whenever its masks could."""

    layers: list[Layer]
    has_depth: bool

    def identity(self) -> dict[str, Any]: ...

    def files(self, photo: Path) -> list[Path]: ...

    def segment(self, path: Path, photo: np.ndarray, focal_px: float | None) -> Prediction: ...


class GivenMasks:
    """Whatever ``init`` reads, or the ``masks`` folder of an inspection, whose layers and depth it keeps."""

    def __init__(
        self, labels: Path, photos: Sequence[Path], root: Path, class_options: Sequence[str], choices: KindChoices
    ) -> None:
        is_inspection = (labels / LAYERS_FILE).is_file() and not class_options
        self.labels, self.has_depth = labels if is_inspection else labels_in(labels), False
        self.sources: list[list[LabelSource | None]]
        self.depths: list[Path | None] = [None] * len(photos)
        if is_inspection:
            self._from_inspection(photos, root, choices)
        else:
            found = find_labels(self.labels, photos, root, [root])
            if not any(found):
                raise InputError(f"{labels} has no mask for any photo, such as {photos[0]}. Name them alike.")
            values = survey_classes(list(filter(None, found)), [self.labels], class_options)
            self.layers, self.tables = values.split(settle([values.whole_layer()], choices)[0]), values.tables()
            self.sources = [found] * len(self.layers)
        self.places = {photo: place for place, photo in enumerate(photos)}
        self.name = labels.name

    def identity(self) -> dict[str, Any]:
        return {"masks": self.name, "values": [str(table) for table in self.tables]}

    def _from_inspection(self, photos: Sequence[Path], root: Path, choices: KindChoices) -> None:
        with reading(self.labels / LAYERS_FILE, "an inspection's list of layers"):
            metainfo = read_json(self.labels / LAYERS_FILE)
            self.layers = settle([with_kinds(layer, DEFECT) for layer in layers_of(metainfo)], choices)
            tasks = tasks_of(metainfo)
            self.tables = list(map(as_written, self.layers))
        folders = {task: task_path(self.labels, tasks, task, "") for task in tasks}
        self.sources = [find_labels(folders[layer.name], photos, root) for layer in self.layers]
        if DEPTH in tasks:
            index, self.has_depth = depth_index(folders[DEPTH]), True
            self.depths = [index.find(photo.relative_to(root)) for photo in photos]

    def files(self, photo: Path) -> list[Path]:
        place = self.places[photo]
        paths = [source.path for sources in self.sources if (source := sources[place])]
        return list(filter(None, [*paths, self.depths[place]]))

    def segment(self, path: Path, photo: np.ndarray, focal_px: float | None) -> Prediction:
        maps, place = {}, self.places[path]
        for layer, table, sources in zip(self.layers, self.tables, self.sources, strict=True):
            if (source := sources[place]) is None:
                raise InputError(f"{path} has no mask in {self.labels}. Add one, or move the photo away.")
            classes = source.open().classes(table)
            check_same_aspect(source.path, classes.shape, photo.shape[:2], path)
            maps[layer.name] = resize_labels(classes, photo.shape[:2])
        if depth := self.depths[place]:
            maps[DEPTH] = DepthFile(depth, step=1.0).read()
        return Prediction(maps, {}, {})


def as_written(layer: Layer) -> ClassTable:
    """By index, and by colour for a mask that a painting program saved without its palette."""
    colours = {as_value(colour): index for index, colour in enumerate(layer.palette)}
    return {as_value(UNLABELLED_COLOUR): UNLABELLED, **colours, **{index: index for index in range(len(layer.classes))}}
