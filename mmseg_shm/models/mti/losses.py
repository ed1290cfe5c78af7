"""Dense losses over valid pixels alone. With no valid pixel they are 0, and still in the graph."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

from mmseg_shm.layers import NEAREST_PREDICTION, NO_DEPTH, UNLABELLED
from mmseg_shm.models.mti.blocks import enlarge


def sampled(truth: Tensor, size: Sequence[int]) -> Tensor:
    """``truth`` (batch, height, width) at the pixel centres of a coarser map."""
    return F.interpolate(truth[:, None].float(), tuple(size), mode="nearest-exact")[:, 0].to(truth.dtype)


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of ``logits`` (batch, classes, h, w) against ``labels`` (batch, height, width)."""
    enlarged = enlarge(logits.float().contiguous(), labels.shape[-2:])
    total = F.cross_entropy(enlarged, labels, ignore_index=UNLABELLED, reduction="sum")
    return total / (labels != UNLABELLED).sum().clamp(min=1)


def depth_loss(metres: Tensor, truth: Tensor) -> Tensor:
    """Absolute error of ``metres`` (batch, 1, h, w) against ``truth`` (batch, height, width)."""
    valid = truth > NO_DEPTH
    errors = (enlarge(metres.float(), truth.shape[-2:])[:, 0] - truth).abs()
    return (errors * valid).sum() / valid.sum().clamp(min=1)


def relative_depth_loss(metres: Tensor, truth: Tensor) -> Tensor:
    """``depth_loss`` over the batch's mean distance. It has no unit, so it weighs the same in a room as on a bridge."""
    mean_distance = truth.sum() / (truth > NO_DEPTH).sum().clamp(min=1)
    return depth_loss(metres, truth) / mean_distance.clamp(min=NEAREST_PREDICTION)
