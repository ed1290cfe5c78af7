"""Dense losses at label size, over valid pixels alone. With no valid pixel they are 0, and still in the graph."""

import torch.nn.functional as F
from torch import Tensor

from mmseg_shm.layers import NO_DEPTH, UNLABELLED
from mmseg_shm.models.mti.blocks import enlarge


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of ``logits`` (batch, classes, h, w) against ``labels`` (batch, height, width)."""
    enlarged = enlarge(logits.float(), labels.shape[-2:])
    total = F.cross_entropy(enlarged, labels, ignore_index=UNLABELLED, reduction="sum")
    return total / (labels != UNLABELLED).sum().clamp(min=1)


def depth_loss(metres: Tensor, truth: Tensor) -> Tensor:
    """Absolute error of ``metres`` (batch, 1, h, w) against ``truth`` (batch, height, width)."""
    valid = truth > NO_DEPTH
    errors = (enlarge(metres.float(), truth.shape[-2:])[:, 0] - truth).abs()
    return (errors * valid).sum() / valid.sum().clamp(min=1)
