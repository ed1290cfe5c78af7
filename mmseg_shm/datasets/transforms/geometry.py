"""Zooming and cropping, in one step that touches only the pixels it keeps."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from mmseg_shm.datasets.transforms.loading import resize_labels

Sample = dict[str, Any]


def run_seeded_generator() -> np.random.Generator:
    """A generator that follows the run's seed: mmengine seeds NumPy's global state in every worker."""
    return np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002


def resize_photo(photo: np.ndarray, size: Sequence[int]) -> np.ndarray:
    # Bilinear sampling skips pixels below half size, and thin cracks with them.
    interpolation = cv2.INTER_AREA if size[0] * 2 < len(photo) else cv2.INTER_LINEAR
    return cv2.resize(photo, (size[1], size[0]), interpolation=interpolation)


def zoom_and_crop(
    sample: Sample, zoom: float, crop_size: Sequence[int], rng: np.random.Generator, keep: Sequence[int] | None = None
) -> Sample:
    """A random crop of the zoomed sample, at most ``crop_size`` (height, width). ``sample`` is unchanged.

    Args:
        keep: (row, column) of a pixel that the crop must contain.
    """
    size, window = [], []
    for axis, length in enumerate(sample["img"].shape[:2]):
        size.append(min(crop_size[axis], max(1, round(length * zoom))))
        span = min(length, max(1, round(size[-1] / zoom)))
        first, last = 0, length - span
        if keep is not None:
            first, last = max(first, keep[axis] - span + 1), min(last, keep[axis])
        start = rng.integers(first, last + 1)
        window.append(slice(start, start + span))
    labels = {field: resize_labels(sample[field][tuple(window)], size) for field in sample["seg_fields"]}
    return {**sample, **labels, "img": resize_photo(sample["img"][tuple(window)], size), "img_shape": tuple(size)}


@TRANSFORMS.register_module()
class RandomZoomCrop(BaseTransform):
    """What ``RandomResize`` and ``RandomCrop`` give, without resizing the part that is cropped away.

    Reads and writes ``img`` and the ``seg_fields``; writes ``img_shape``.

    Args:
        crop_size: (height, width). A photo that is smaller after the zoom stays smaller.
        zoom: The range of factors on the photo's own size.
    """

    def __init__(self, crop_size: Sequence[int], zoom: Sequence[float] = (0.5, 2.0)) -> None:
        self.crop_size, self.zoom = crop_size, zoom

    def transform(self, results: Sample) -> Sample:
        rng = run_seeded_generator()
        return zoom_and_crop(results, rng.uniform(self.zoom[0], self.zoom[1]), self.crop_size, rng)


@TRANSFORMS.register_module()
class ShrinkPhoto(BaseTransform):
    """Shrinks a photo to the size that a model was trained on, and leaves smaller ones alone.

    For testing only: labels keep their size, as predictions return to it. Reads and writes ``img``; writes ``img_shape``.
    """

    def __init__(self, longest_side: int) -> None:
        self.longest_side = longest_side

    def transform(self, results: Sample) -> Sample:
        size = results["img"].shape[:2]
        if max(size) > self.longest_side:
            results["img_shape"] = tuple(max(1, round(length * self.longest_side / max(size))) for length in size)
            results["img"] = resize_photo(results["img"], results["img_shape"])
        return results
