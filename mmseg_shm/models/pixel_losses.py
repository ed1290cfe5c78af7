"""Losses on logits at the photo's own resolution, for classes that may be a pixel wide."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.structures import PixelData
from torch import Tensor

from mmseg_shm.errors import InputError
from mmseg_shm.imaging.skeleton import thinned
from mmseg_shm.layers import layer_fields
from mmseg_shm.models.maskformer.losses import dice_loss
from mmseg_shm.models.targets import Targets, numbering

PIXEL_WEIGHT, CENTRE_LINE_WEIGHT = 2.0, 0.5
LINE_SLACK = 2  # Pixels. Drawn lines stray, and a model that must cover them exactly learns to widen hairlines.


class PixelLosses:
    """
    Args:
        thin_classes: Classes such as cracks, counted from 0 through all layers. Their centre lines get a loss of
            their own, in which a hairline weighs as much as a wide crack of the same length.
    """

    def __init__(self, layers: Mapping[str, int], thin_classes: Sequence[int]) -> None:
        self.layers, self.thin_classes = layers, list(thin_classes)
        if not set(thin_classes) <= set(range(count := sum(layers.values()))):
            raise InputError(f"thin_classes is {thin_classes}, but must hold numbers below {count}.")

    def add_centre_lines(self, sample: Any) -> None:
        """Our training loops do this in the loader's workers: thinning takes longer than a step on a GPU."""
        if not self.thin_classes or "gt_centre_lines" in sample:
            return
        fields, places = layer_fields("gt_sem_seg", self.layers), numbering(list(self.layers.values()))
        thin = (places[number] for number in self.thin_classes)
        masks = torch.cat([getattr(sample, fields[layer]).data == index for layer, index in thin])
        lines = torch.from_numpy(thinned(masks.cpu().numpy()).copy())
        sample.gt_centre_lines = PixelData(data=lines.to(masks.device))

    def __call__(self, logits: Tensor, samples: Sequence[Any], targets: Targets) -> dict[str, Tensor]:
        layers = logits.float().contiguous().split(list(self.layers.values()), dim=1)
        log_probabilities = torch.cat([layer.log_softmax(1) for layer in layers], dim=1)
        inside, outside = (one.view_as(log_probabilities) for one in targets.all_masks_at(logits.shape[-2:]))
        losses = {"loss_pixels": PIXEL_WEIGHT * pixel_loss(log_probabilities, inside, outside)}
        if self.thin_classes:
            for sample in samples:
                self.add_centre_lines(sample)
            lines = torch.stack([sample.gt_centre_lines.data for sample in samples])
            thin = torch.stack([log_probabilities[:, number] for number in self.thin_classes], dim=1)
            losses["loss_centre_line"] = CENTRE_LINE_WEIGHT * centre_line_loss(thin.exp(), lines)
        return losses


def pixel_loss(log_probabilities: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """Cross-entropy, and each class's dice over the whole batch. All are (batch, classes, height, width)."""
    probabilities = log_probabilities.exp()
    overlap, spilled, area = (one.sum((0, 2, 3)) for one in (probabilities * inside, probabilities * outside, inside))
    entropy = -(log_probabilities * inside).sum() / area.sum().clamp(min=1)
    return entropy + dice_loss(overlap, overlap + spilled, area).mean()


def centre_line_loss(probabilities: Tensor, lines: Tensor) -> Tensor:
    """The share of the true centre lines that has no prediction nearby."""
    nearby = F.max_pool2d(probabilities, 2 * LINE_SLACK + 1, stride=1, padding=LINE_SLACK)
    return ((1 - nearby) * lines).sum() / lines.sum().clamp(min=1)
