"""A photo's labels, in whichever format they are stored."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmseg_shm.io.labels.drawings import Drawing
from mmseg_shm.io.labels.labelme import read_labelme
from mmseg_shm.io.labels.masks import ClassTable, MaskFile, read_mask


class LabelSource(NamedTuple):
    """A mask image, a LabelMe file, or one photo's ``drawing`` out of a file that holds many."""

    path: Path
    drawing: Drawing | None = None

    def open(self) -> MaskFile | Drawing:
        return self.drawing or (read_labelme if self.path.suffix.lower() == ".json" else read_mask)(self.path)


class LabelFile(NamedTuple):
    """One layer of a ``LabelSource``."""

    path: Path
    table: ClassTable
    drawing: Drawing | None = None

    def read(self) -> np.ndarray:
        return LabelSource(self.path, self.drawing).open().classes(self.table)
