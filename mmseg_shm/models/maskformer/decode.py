"""From queries to per-class scores, without ever holding all masks at full size."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mmseg_shm.models.chunks import chunks, joined

MAX_SCORE_ERROR = 1e-3
TRACED_STRIPS = 32  # Inputs are padded to a multiple of this.


def class_weights(class_logits: Tensor) -> Tensor:
    """(classes, queries) probabilities in float32, from logits (queries, classes + 1) with "no object" last."""
    return class_logits.float().softmax(-1)[:, :-1].T


def needed_queries(weights: Tensor) -> Tensor:
    """The queries to decode. Masks lie between 0 and 1, so the rest add at most MAX_SCORE_ERROR to any score."""
    weakest_first = weights.amax(0).argsort()
    error_if_dropped = weights[:, weakest_first].cumsum(1).amax(0)
    harmless = (error_if_dropped <= MAX_SCORE_ERROR) & (error_if_dropped < error_if_dropped[-1])
    return weakest_first[~harmless]


def class_scores(weights: Tensor, mask_logits: Tensor, size: Sequence[int]) -> Tensor:
    """Enlarge the masks bilinearly, take their sigmoid, and sum them by the ``class_weights``.

    Args:
        mask_logits: (queries, h, w)
        size: (height, width) of the result.

    Returns:
        (classes, height, width) scores from 0 up, in float32.
    """
    height, width = size
    # With queries innermost, both interpolations and the product run on contiguous vectors.
    rows = mask_logits.float().permute(1, 2, 0).contiguous()
    count = rows.shape[0]
    position = ((torch.arange(height, device=rows.device).float() + 0.5) * count / height - 0.5).clamp(min=0)
    above = position.long()
    below = (above + 1).clamp(max=count - 1)
    fraction = (position - above)[:, None, None]

    strips = []
    for strip in chunks(height, width * len(mask_logits), rows, TRACED_STRIPS):
        tall = torch.lerp(rows[above[strip]], rows[below[strip]], fraction[strip])
        masks = F.interpolate(tall[None].permute(0, 3, 1, 2), (tall.shape[0], width), mode="bilinear")[0]
        strips.append((weights @ masks.sigmoid_().flatten(1)).view(len(weights), -1, width))
    return joined(strips, dim=1)
