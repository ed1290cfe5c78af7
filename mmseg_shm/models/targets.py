"""A batch's labels as a binary mask for each class, over all layers."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from mmseg_shm.layers import UNLABELLED, layer_fields


class Targets:
    """Numbers the classes of all layers in one row, as the classifier does.

    Args:
        labels: (batch, layers, height, width) class indices within each layer, or UNLABELLED.
        class_counts: The number of classes in each layer.

    Attributes:
        present: (batch, classes) whether an image has a pixel of the class.
        judged: (batch, classes) whether an image has any labelled pixel in the class's layer.
    """

    def __init__(self, labels: Tensor, class_counts: Sequence[int]) -> None:
        self.labels = labels.to(torch.uint8)
        self._layer, self._index = _numbering_on(labels.device, tuple(class_counts))
        seen = labels.new_zeros(*labels.shape[:2], UNLABELLED + 1, dtype=torch.bool)
        seen.scatter_(2, labels.flatten(2).long(), True)
        self.present = seen[:, self._layer, self._index]
        self.judged = seen[..., :UNLABELLED].any(2)[:, self._layer]

    @classmethod
    def of(cls, samples: Sequence[Any], layers: Mapping[str, int]) -> Self:
        fields = layer_fields("gt_sem_seg", layers)
        labels = torch.stack([getattr(sample, field).data[0] for sample in samples for field in fields])
        return cls(labels.unflatten(0, (len(samples), -1)), list(layers.values()))

    def regions(self, images: Tensor, classes: Tensor) -> Tensor:
        """(masks, 2, height, width): the pixels inside and outside each (image, class) mask, as 0 or 1.

        An unlabelled pixel is in neither.
        """
        regions = _inside_and_outside(self.labels[images, self._layer[classes]], self._index[classes])
        return torch.stack(regions, dim=1).float()

    def all_masks_at(self, size: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The two regions of every image and class, sampled at ``size``: each (batch, classes, h * w)."""
        sampled = F.interpolate(self.labels, tuple(size), mode="nearest")
        inside, outside = _inside_and_outside(sampled[:, self._layer], self._index)
        return inside.flatten(2).float(), outside.flatten(2).float()


def numbering(class_counts: Sequence[int]) -> list[tuple[int, int]]:
    """For each class of all layers in turn, its layer's number and its index there."""
    return [(layer, index) for layer, count in enumerate(class_counts) for index in range(count)]


@cache
def _numbering_on(device: torch.device, class_counts: tuple[int, ...]) -> Tensor:
    return torch.tensor(numbering(class_counts), device=device).T


def _inside_and_outside(labels: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    inside = labels == indices[:, None, None].to(labels.dtype)
    return inside, (labels != UNLABELLED) & ~inside
