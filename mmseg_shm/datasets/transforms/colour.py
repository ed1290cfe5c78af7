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

    def saturation(self, img: np.ndarray) -> np.ndarray:
        if not np.random.randint(2):  # noqa: NPY002
            return img
        factor = np.random.uniform(self.saturation_lower, self.saturation_upper)  # noqa: NPY002
        return _through_hsv(img, LEVELS, super().convert(LEVELS, factor))

    def hue(self, img: np.ndarray) -> np.ndarray:
        if not np.random.randint(2):  # noqa: NPY002
            return img
        turn = np.random.randint(-self.hue_delta, self.hue_delta)  # noqa: NPY002
        return _through_hsv(img, (np.arange(256) + turn) % 180, LEVELS)


def _through_hsv(photo: np.ndarray, hues: np.ndarray, saturations: np.ndarray) -> np.ndarray:
    hsv = cv2.cvtColor(photo, cv2.COLOR_BGR2HSV)
    cv2.LUT(hsv, np.dstack([hues, saturations, LEVELS]).astype(np.uint8), dst=hsv)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR, dst=hsv)
