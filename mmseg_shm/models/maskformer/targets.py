"""A batch's labels as MaskFormer sees them: a binary mask per class, over all layers."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mmseg_shm.layers import UNLABELLED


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
        numbering = [(layer, index) for layer, count in enumerate(class_counts) for index in range(count)]
        self._layer, self._index = torch.tensor(numbering, device=labels.device).T
        seen = labels.new_zeros(*labels.shape[:2], UNLABELLED + 1, dtype=torch.bool)
        seen.scatter_(2, labels.flatten(2).long(), True)
        self.present = seen[:, self._layer, self._index]
        self.judged = seen[..., :UNLABELLED].any(2)[:, self._layer]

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


def _inside_and_outside(labels: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    inside = labels == indices[:, None, None].to(labels.dtype)
    return inside, (labels != UNLABELLED) & ~inside
