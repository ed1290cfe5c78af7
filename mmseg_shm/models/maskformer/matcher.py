"""Gives each true mask the query that predicts it best."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from mmseg_shm.models.chunks import chunks
from mmseg_shm.models.maskformer.losses import LossWeights, dice_loss, focal_loss

# Replaces a cost that is not finite. The loss then carries the fault, and the optimiser skips the step.
BROKEN_COST = 1e6


class Matches(NamedTuple):
    """One entry for each true mask of the batch, ordered by image."""

    images: Tensor  # (masks,)
    classes: Tensor  # (masks,)
    queries: Tensor  # (masks, stages)
    masks_per_image: list[int]


def matching_costs(
    class_logits: Tensor, mask_logits: Tensor, inside: Tensor, outside: Tensor, weights: LossWeights
) -> Tensor:
    """The cost (batch, queries, classes) of each query standing for each class.

    Args:
        class_logits: (batch, queries, classes + 1)
        mask_logits: (batch, queries, pixels)
        inside, outside: (batch, classes, pixels), 0 or 1; an unlabelled pixel is in neither.
    """
    sums = class_logits.new_zeros(4, *class_logits.shape[:2], inside.shape[1])
    for pixels in chunks(mask_logits.shape[2], mask_logits[..., 0].numel(), mask_logits):
        logits, within, without = mask_logits[..., pixels], inside[..., pixels], outside[..., pixels]
        probability, entropy_if_outside = logits.sigmoid(), F.softplus(logits)
        sums[0] += probability @ within.mT
        sums[1] += probability @ without.mT
        sums[2] += (entropy_if_outside - logits).mul_((1 - probability).square_()) @ within.mT
        sums[3] += entropy_if_outside.mul_(probability.square_()) @ without.mT
    overlap, spilled, inside_sum, outside_sum = sums
    area, outside_area = inside.sum(2)[:, None], outside.sum(2)[:, None]
    return (
        weights.focal * focal_loss(inside_sum, outside_sum, area + outside_area)
        + weights.dice * dice_loss(overlap, overlap + spilled, area)
        - weights.classes * class_logits.softmax(-1)[..., :-1]
    )


def match(costs: Tensor, present: Tensor) -> Matches:
    """Solve every image and stage on the host.

    Args:
        costs: (stages, batch, queries, classes)
        present: (batch, classes) the classes that each image holds.
    """
    # One transfer for both, which is the only time that the loss waits for a GPU.
    both = torch.cat([costs.nan_to_num(BROKEN_COST, BROKEN_COST, BROKEN_COST).flatten(), present.flatten()]).cpu()
    host_costs = both[: costs.numel()].view(costs.shape).numpy()
    host_present = both[costs.numel() :].view(present.shape).numpy() > 0
    queries = [
        np.stack([linear_sum_assignment(stage[image][:, held].T)[1] for stage in host_costs], axis=1)
        for image, held in enumerate(host_present)
    ]
    table = torch.from_numpy(np.hstack([np.argwhere(host_present), np.concatenate(queries)]))
    table = table.to(costs.device, non_blocking=True)
    return Matches(table[:, 0], table[:, 1], table[:, 2:], host_present.sum(1).tolist())
