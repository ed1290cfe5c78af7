"""Resizes photos and maps. Sizes are (height, width)."""

from collections.abc import Sequence

import cv2
import numpy as np


def scaled_size(picture: np.ndarray, factor: float) -> list[int]:
    return [max(1, round(length * factor)) for length in picture.shape[:2]]


def resize_photo(photo: np.ndarray, size: Sequence[int]) -> np.ndarray:
    # Bilinear sampling skips pixels below half size, and thin cracks with them.
    interpolation = cv2.INTER_AREA if size[0] * 2 < len(photo) else cv2.INTER_LINEAR
    return cv2.resize(photo, (size[1], size[0]), interpolation=interpolation)


def shrink(photo: np.ndarray, longest_side: int) -> np.ndarray:
    factor = longest_side / max(photo.shape[:2])
    return resize_photo(photo, scaled_size(photo, factor)) if factor < 1 else photo


def resize_labels(labels: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """To (height, width) by pixel centres. OpenCV's plain "nearest" shifts labels by up to a pixel."""
    if labels.shape == tuple(size):
        return labels
    return cv2.resize(labels, (size[1], size[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def resize_values(values: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Bilinearly, for one channel of scores or for depth."""
    if values.shape == tuple(size):
        return values
    return cv2.resize(values, (size[1], size[0]), interpolation=cv2.INTER_LINEAR)
