"""MaskFormer's losses over labelled pixels alone. Callers pass float32."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

FOCAL_ALPHA = 0.25


@dataclass(frozen=True)
class LossWeights:
    """The weights of the three terms, in matching and loss alike, and of the "no object" class."""

    classes: float = 1.0
    focal: float = 20.0
    dice: float = 1.0
    no_object: float = 0.1


def dice_loss(overlap: Tensor, predicted_area: Tensor, true_area: Tensor) -> Tensor:
    return 1 - (2 * overlap + 1) / (predicted_area + true_area + 1)


def focal_loss(inside_sum: Tensor, outside_sum: Tensor, labelled_area: Tensor) -> Tensor:
    """The mean over labelled pixels, from sums of ``error² * cross-entropy`` in and outside the mask."""
    return (FOCAL_ALPHA * inside_sum + (1 - FOCAL_ALPHA) * outside_sum) / labelled_area.clamp(min=1)


def mask_losses(logits: Tensor, inside: Tensor, outside: Tensor) -> tuple[Tensor, Tensor]:
    """Focal and dice loss, each (masks, stages), of ``logits`` (masks, stages, pixels).

    ``inside`` and ``outside`` are (masks, pixels) and 0 or 1.
    """
    regions = torch.stack([inside, outside], dim=2)
    area, outside_area = inside.sum(1, keepdim=True), outside.sum(1, keepdim=True)
    # As the logit of the wrong answer, one sigmoid and one softplus serve both regions and both losses.
    wrong = logits * (outside - inside)[:, None]
    error = wrong.sigmoid()
    missed, spilled = (error @ regions).unbind(2)
    inside_sum, outside_sum = ((F.softplus(wrong) * error.square()) @ regions).unbind(2)
    overlap = area - missed
    return focal_loss(inside_sum, outside_sum, area + outside_area), dice_loss(overlap, overlap + spilled, area)


def class_loss(logits: Tensor, assigned: Tensor, judged: Tensor, no_object_weight: float) -> Tensor:
    """Weighted mean cross-entropy for each decoder stage.

    An unmatched query is right to answer "no object", and just as right to answer any class of a
    layer that its image has no labels for. An image with no labels at all has no weight.

    Args:
        logits: (stages, batch, queries, classes + 1), with "no object" last.
        assigned: (stages, batch, queries) each query's class.
        judged: (batch, classes) whether the image has labels in the class's layer.
    """
    no_object = logits.shape[-1] - 1
    unmatched = assigned == no_object
    log_probabilities = logits.log_softmax(-1)
    wrong_if_unmatched = F.pad(judged, (0, 1))[:, None]
    log_likelihood = torch.where(
        unmatched,
        log_probabilities.masked_fill(wrong_if_unmatched, -torch.inf).logsumexp(-1),
        log_probabilities.gather(-1, assigned[..., None])[..., 0],
    )
    weights = torch.where(unmatched, no_object_weight, 1.0) * judged.any(1, keepdim=True)
    return -(weights * log_likelihood).sum((1, 2)) / weights.sum((1, 2)).clamp(min=1e-6)
