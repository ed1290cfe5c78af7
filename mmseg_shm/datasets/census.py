"""How much of each photo each class covers, read from the labels alone."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from mmengine.dataset import Compose, ConcatDataset
from mmseg.datasets import LoadAnnotations

from mmseg_shm.datasets.transforms.loading import LoadLabels
from mmseg_shm.errors import InputError
from mmseg_shm.layers import Layer, layer_fields, layers_of
from mmseg_shm.progress import map_on_all_cores


def coverage(sample: dict[str, Any], layers: Sequence[Layer]) -> list[np.ndarray]:
    """For each layer, the fraction of a loaded sample's pixels in each class."""
    fractions = []
    for layer, field in zip(layers, layer_fields("gt_seg_map", (layer.name for layer in layers)), strict=True):
        labels = np.ascontiguousarray(sample[field], np.uint8)
        counts = cv2.calcHist([labels], [0], None, [256], [0, 256]).ravel()
        fractions.append(counts[: len(layer.classes)].astype(float) / labels.size)
    return fractions


def stack_coverage(per_sample: Sequence[list[np.ndarray]]) -> list[np.ndarray]:
    """For each layer, (samples, classes)."""
    return [np.stack(layer) for layer in zip(*per_sample, strict=True)]


def dataset_coverage(dataset: Any) -> list[np.ndarray]:
    """``coverage`` of every sample of any mmseg data set: for each layer, (samples, classes)."""
    layers = layers_of(dataset.metainfo)
    per_sample = map_on_all_cores(lambda load: coverage(load(), layers), label_loaders(dataset), "Counting labels")
    return stack_coverage(per_sample)


def label_loaders(dataset: Any) -> list[Callable[[], dict[str, Any]]]:
    """For each sample, a function that loads its labels and not its photo."""
    if isinstance(dataset, ConcatDataset):
        return [load for part in dataset.datasets for load in label_loaders(part)]
    steps = getattr(getattr(dataset, "pipeline", None), "transforms", [])
    loaders = [step for step in steps if isinstance(step, LoadLabels | LoadAnnotations)]
    if not loaders:
        raise InputError(
            f"The {type(dataset).__name__} loads no labels. Add LoadLabels or LoadAnnotations to its pipeline."
        )
    pipeline = Compose(loaders)

    def load(index: int) -> dict[str, Any]:
        return pipeline(dataset.get_data_info(index))

    return [partial(load, index) for index in range(len(dataset))]
