"""A photo's labels, in whichever format they are stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmseg_shm.io.images import IMAGE_SUFFIXES, shown_size
from mmseg_shm.io.labels.drawings import Drawing
from mmseg_shm.io.labels.labelme import read_labelme
from mmseg_shm.io.labels.masks import ClassTable, MaskFile, read_mask
from mmseg_shm.io.labels.yolo import read_yolo


class LabelSource(NamedTuple):
    """A mask image, a LabelMe or YOLO file, or one photo's ``drawing`` out of a file that holds many.

    The ``photo`` gives the size where a file does not, and ``names`` are those of YOLO's class indices.
    """

    path: Path
    drawing: Drawing | None = None
    photo: Path | None = None
    names: Sequence[str] = ()

    @property
    def is_drawn(self) -> bool:
        return self.path.suffix.lower() not in IMAGE_SUFFIXES

    def open(self) -> MaskFile | Drawing:
        if self.drawing:
            return self.drawing
        if self.names and self.photo:
            return read_yolo(self.path, shown_size(self.photo), self.names)
        return read_labelme(self.path, self.photo) if self.path.suffix.lower() == ".json" else read_mask(self.path)


class LabelFile(NamedTuple):
    """One layer of a mask, or of any ``source``."""

    path: Path
    table: ClassTable
    source: LabelSource | None = None

    def read(self) -> np.ndarray:
        return (self.source or LabelSource(self.path)).open().classes(self.table)
