"""From queries to per-class scores, without ever holding all masks at full size."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mmseg_shm.models.chunks import rows_per_chunk


def class_scores(class_logits: Tensor, mask_logits: Tensor, size: Sequence[int]) -> Tensor:
    """Enlarge the masks bilinearly, take their sigmoid, and sum them weighted by class probability.

    Args:
        class_logits: (queries, classes + 1), with "no object" last.
        mask_logits: (queries, h, w)
        size: (height, width) of the result.

    Returns:
        (classes, height, width) scores from 0 up, in float32.
    """
    height, width = map(int, size)
    weights = class_logits.float().softmax(-1)[:, :-1].T
    # With queries innermost, both interpolations and the product run on contiguous vectors.
    rows = mask_logits.float().permute(1, 2, 0).contiguous()
    position = ((torch.arange(height, device=rows.device) + 0.5) * (len(rows) / height) - 0.5).clamp(min=0)
    above = position.long()
    below = (above + 1).clamp(max=len(rows) - 1)
    fraction = (position - above)[:, None, None]

    scores = rows.new_empty(len(weights), height, width)
    step = rows_per_chunk(rows, width * len(mask_logits))
    for top in range(0, height, step):
        strip = slice(top, top + step)
        tall = torch.lerp(rows[above[strip]], rows[below[strip]], fraction[strip])
        masks = F.interpolate(tall[None].permute(0, 3, 1, 2), (len(tall), width), mode="bilinear")[0]
        scores[:, strip] = (weights @ masks.sigmoid_().flatten(1)).view(len(weights), -1, width)
    return scores
