"""Reads depth maps into metres."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ImageOps

from mmseg_shm.errors import InputError
from mmseg_shm.io.images import open_image
from mmseg_shm.layers import NO_DEPTH

METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0}


class DepthFile(NamedTuple):
    """A one-channel image or ``.npy`` array in which metres = ``offset`` + ``step`` * value.

    Attributes:
        farthest: The greatest distance that the data set has, if it states one.
    """

    path: Path
    step: float
    offset: float = 0.0
    farthest: float | None = None

    def read(self) -> np.ndarray:
        """(height, width) float32 metres, with NO_DEPTH wherever nothing was measured.

        That is a value of 0 or less, one that is not finite, and the largest value of an integer file:
        sensors and renderers write these for holes and for clipped distances.
        """
        values = self._values()
        if values.ndim != 2:
            raise InputError(
                f"{self.path} has colours, so it is a picture of depth. Save the distances in one channel."
            )
        measured = (values > 0) & (values < (np.iinfo(values.dtype).max if values.dtype.kind in "ui" else np.inf))
        return np.where(measured, self.offset + self.step * values.astype(np.float32), np.float32(NO_DEPTH))

    def _values(self) -> np.ndarray:
        if self.path.suffix.lower() == ".npy":
            try:
                return np.load(self.path, allow_pickle=False).squeeze()
            except (ValueError, EOFError) as error:
                raise InputError(f"{self.path} is not a whole array of numbers. Save it again.") from error
        with open_image(self.path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            values = np.asarray(image.convert("RGB") if image.mode == "P" else image)
        is_grey = values.ndim == 3 and (values[..., :3] == values[..., :1]).all()
        return values[..., 0] if is_grey else values
