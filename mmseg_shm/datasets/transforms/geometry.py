"""Zooming and cropping, in one step that touches only the pixels it keeps.

Each transform reads and writes ``img`` and the ``seg_fields``, and writes ``img_shape``. Those that zoom
divide depth by the factor, and write it as ``zoom`` so that a prediction can be multiplied back.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from mmseg_shm.datasets.transforms.loading import DEPTH_FIELD
from mmseg_shm.errors import InputError
from mmseg_shm.imaging.resizing import resize_labels, resize_photo, scaled_size
from mmseg_shm.io.maps import value_counts
from mmseg_shm.layers import NO_DEPTH, UNLABELLED

Sample = dict[str, Any]
WHOLE = (slice(None), slice(None))


def run_seeded_generator() -> np.random.Generator:
    """A generator that follows the run's seed: mmengine seeds NumPy's global state in every worker."""
    return np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002


def random_pixel(region: np.ndarray, rng: np.random.Generator) -> tuple[int, int] | None:
    """(row, column) of a true pixel, if there is one."""
    pixels = np.flatnonzero(region)
    return divmod(int(rng.choice(pixels)), region.shape[1]) if len(pixels) else None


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
    return _zoomed(sample, tuple(window), size)


def _resampled(sample: Sample, window: tuple[slice, ...], size: Sequence[int]) -> Sample:
    labels = {field: resize_labels(sample[field][window], size) for field in sample.get("seg_fields", ())}
    return {**sample, **labels, "img": resize_photo(sample["img"][window], size), "img_shape": tuple(size)}


def _zoomed(sample: Sample, window: tuple[slice, ...], size: Sequence[int]) -> Sample:
    """What looks twice as large is half as far away, so depth is divided by the zoom.

    A distance that the scene cannot have counts as not measured.
    """
    zoomed = _resampled(sample, window, size)
    zoom = size[1] / sample["img"][window].shape[1]
    if DEPTH_FIELD in sample.get("seg_fields", ()):
        metres = zoomed[DEPTH_FIELD] / np.float32(zoom)
        nearest, farthest = sample.get("depth_limits", (0, np.inf))
        zoomed[DEPTH_FIELD] = np.where((nearest <= metres) & (metres <= farthest), metres, np.float32(NO_DEPTH))
    return {**zoomed, "zoom": zoom * sample.get("zoom", 1.0)}


@TRANSFORMS.register_module()
class RandomZoomCrop(BaseTransform):
    """What ``RandomResize`` and ``RandomCrop`` give, without resizing the part that is cropped away.

    Args:
        crop_size: (height, width). A photo that is smaller after the zoom stays smaller.
        zoom: The range of factors on the photo's own size.
        log_zoom: Draw the factor's logarithm uniformly, so that a wide range is not mostly enlargement.
        unzoomed: The share of crops that keep the photo's own scale.
        focus: The probability that the crop is made to hold a pixel of the photo's rarest class.
    """

    def __init__(
        self,
        crop_size: Sequence[int],
        zoom: Sequence[float] = (0.5, 2.0),
        log_zoom: bool = False,
        unzoomed: float = 0.0,
        focus: float = 0.0,
    ) -> None:
        self.crop_size, self.zoom, self.log_zoom, self.unzoomed, self.focus = crop_size, zoom, log_zoom, unzoomed, focus

    def transform(self, results: Sample) -> Sample:
        rng, (least, most) = run_seeded_generator(), self.zoom
        zoom = least * (most / least) ** rng.random() if self.log_zoom else rng.uniform(least, most)
        if self.unzoomed and rng.random() < self.unzoomed:
            zoom = 1.0
        keep = None
        if self.focus and rng.random() < self.focus:
            keep = random_pixel(_rarest_class(results), rng)
        return zoom_and_crop(results, zoom, self.crop_size, rng, keep)


@TRANSFORMS.register_module()
class RandomCentreZoom(BaseTransform):
    """Zooms in about the centre by one of ``factors``, each 1 or more, on a canvas of unchanged size."""

    def __init__(self, factors: Sequence[float] = (1.0, 1.2, 1.5)) -> None:
        if min(factors) < 1:
            raise InputError(f"RandomCentreZoom only zooms in, but has the factor {min(factors)}. Use RandomZoomCrop.")
        self.factors = factors

    def transform(self, results: Sample) -> Sample:
        factor, size = run_seeded_generator().choice(self.factors), results["img"].shape[:2]
        margins = (int(length * (1 - 1 / factor) / 2 + 0.5) for length in size)
        window = tuple(slice(margin, length - margin) for margin, length in zip(margins, size, strict=True))
        return _zoomed(results, window, size)


@TRANSFORMS.register_module()
class ZoomPhoto(BaseTransform):
    """Zooms the whole photo, for a view of multi-scale testing."""

    def __init__(self, factor: float) -> None:
        self.factor = factor

    def transform(self, results: Sample) -> Sample:
        return _zoomed(results, WHOLE, scaled_size(results["img"], self.factor))


@TRANSFORMS.register_module()
class ShrinkPhoto(BaseTransform):
    """Shrinks a photo to a model's working size, and leaves smaller ones alone.

    Shrinking is no zoom: depth stays as it is. In a test pipeline this step goes before ``LoadLabels``,
    so that labels keep the size to which predictions return.
    """

    def __init__(self, longest_side: int) -> None:
        self.longest_side = longest_side

    def transform(self, results: Sample) -> Sample:
        factor = self.longest_side / max(results["img"].shape[:2])
        if factor >= 1:
            return results
        if results.get("focal_px"):
            results["focal_px"] *= factor
        return _resampled(results, WHOLE, scaled_size(results["img"], factor))


def _rarest_class(sample: Sample) -> np.ndarray:
    """Where the class with the fewest pixels lies, of those in any layer."""
    layers = [sample[field] for field in sample["seg_fields"] if field != DEPTH_FIELD]
    counts = np.array([value_counts(labels)[:UNLABELLED] for labels in layers])
    layer, rarest = divmod(int(np.where(counts, counts, np.inf).argmin()), UNLABELLED)
    return layers[layer] == rarest
