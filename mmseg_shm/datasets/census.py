"""How much of each photo each class covers, read from the labels alone."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from mmengine.dataset import Compose, ConcatDataset
from mmseg.datasets import LoadAnnotations

from mmseg_shm.datasets.transforms.loading import LoadLabels
from mmseg_shm.errors import InputError
from mmseg_shm.io.maps import value_counts
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.layers import Layer, layer_fields, layers_of

CENSUS_BATCH = 256


def coverage(sample: dict[str, Any], layers: Sequence[Layer]) -> list[np.ndarray]:
    """For each layer, the fraction of a loaded sample's pixels in each class."""
    fields = layer_fields("gt_seg_map", (layer.name for layer in layers))
    maps = zip(layers, (sample[field] for field in fields), strict=True)
    return [value_counts(labels)[: len(layer.classes)] / labels.size for layer, labels in maps]


def stack_coverage(per_sample: Sequence[list[np.ndarray]]) -> list[np.ndarray]:
    """For each layer, (samples, classes)."""
    return [np.stack(layer) for layer in zip(*per_sample, strict=True)]


def dataset_coverage(dataset: Any) -> list[np.ndarray]:
    """``coverage`` of every sample of any mmseg data set: for each layer, (samples, classes)."""
    layers = layers_of(dataset.metainfo)
    per_sample = map_on_all_cores(lambda load: coverage(load(), layers), label_loaders(dataset), "Counting labels")
    return stack_coverage(per_sample)


def absent_classes(dataset: Any) -> list[str]:
    """The classes of which no sample has a pixel. Reading stops once all have been seen."""
    layers, loaders = layers_of(dataset.metainfo), label_loaders(dataset)
    if not layers:
        return []
    names = np.array([name for layer in layers for name in layer.classes])
    seen = np.zeros(len(names), bool)
    for start in range(0, len(loaders), CENSUS_BATCH):
        batch = loaders[start : start + CENSUS_BATCH]
        for fractions in map_on_all_cores(lambda load: coverage(load(), layers), batch, "Counting labels"):
            seen |= np.concatenate(fractions) > 0
        if seen.all():
            break
    return names[~seen].tolist()


def label_loaders(dataset: Any) -> list[Callable[..., dict[str, Any]]]:
    """For each sample, a function that loads its labels and not its photo. Keywords are added to the sample."""
    if isinstance(dataset, ConcatDataset):
        return [load for part in dataset.datasets for load in label_loaders(part)]
    steps = getattr(getattr(dataset, "pipeline", None), "transforms", [])
    loaders = [step for step in steps if isinstance(step, LoadLabels | LoadAnnotations)]
    if not loaders:
        raise InputError(
            f"The {type(dataset).__name__} loads no labels. Add LoadLabels or LoadAnnotations to its pipeline."
        )
    pipeline = Compose(loaders)

    def load(index: int, **known: Any) -> dict[str, Any]:
        return pipeline({**dataset.get_data_info(index), **known})

    return [partial(load, index) for index in range(len(dataset))]
