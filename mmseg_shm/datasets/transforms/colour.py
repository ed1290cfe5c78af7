"""Colour jitter."""

import cv2
import numpy as np
from mmseg.datasets import PhotoMetricDistortion
from mmseg.registry import TRANSFORMS

LEVELS = np.arange(256, dtype=np.uint8)


@TRANSFORMS.register_module()
class ColourJitter(PhotoMetricDistortion):
    """mmseg's ``PhotoMetricDistortion`` to the last bit, by a table of 256 levels in place of float pixels."""

    def convert(self, img: np.ndarray, alpha: float = 1, beta: float = 0) -> np.ndarray:
        return cv2.LUT(img, super().convert(LEVELS, alpha, beta))
