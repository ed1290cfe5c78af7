"""MaskFormer's losses over labelled pixels alone. Callers pass float32."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mmseg_shm.models.chunks import chunks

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


def mask_losses(logits: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
    """Focal and dice loss, each (masks, stages), of ``logits`` (masks, stages, h, w) enlarged to the labels.

    ``regions`` (masks, 2, height, width) is 1 inside each mask, then 1 outside it, and otherwise 0.
    """
    area, outside_area = regions.sum((2, 3))[:, None].unbind(2)
    missed, spilled, inside_sum, outside_sum = _RegionSums.apply(logits, regions).unbind(2)
    overlap = area - missed
    return focal_loss(inside_sum, outside_sum, area + outside_area), dice_loss(overlap, overlap + spilled, area)


class _RegionSums(torch.autograd.Function):
    """Sums (masks, stages, 4) over both regions of the error, then of ``error² * cross-entropy``.

    Autograd would keep five tensors of all masks at full size. This keeps none, and enlarges them again.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, regions: Tensor) -> Tensor:
        ctx.save_for_backward(logits, regions)
        sums = logits.new_empty(*logits.shape[:2], 4)
        for some in _mask_chunks(logits, regions):
            error, entropy = _errors(logits[some], regions[some])
            pixels = regions[some].flatten(2).mT
            sums[some] = torch.cat([error @ pixels, entropy.mul_(error).mul_(error) @ pixels], dim=2)
        return sums

    @staticmethod
    def backward(ctx: Any, of_sums: Tensor) -> tuple[Tensor, None]:
        logits, regions = ctx.saved_tensors
        signed = of_sums.clone()
        signed[..., ::2].neg_()  # Inside a mask, a higher logit is less wrong.
        of_logits = torch.empty_like(logits)
        for some in _mask_chunks(logits, regions):
            error, entropy = _errors(logits[some], regions[some])
            of_error, of_focal = (pair @ regions[some].flatten(2) for pair in signed[some].split(2, dim=2))
            # error' = error * right, and (error² * entropy)' = error² * (error + 2 * right * entropy).
            right = 1 - error
            of_focal.mul_(torch.addcmul(error, right, entropy, value=2)).mul_(error)
            # As the channels of one image: torch is three times slower on images of one channel, as one stage gives.
            of_enlarged = of_focal.addcmul_(of_error, right).mul_(error).view(1, -1, *regions.shape[2:])
            small = (*of_enlarged.shape[:2], *logits.shape[2:])
            of_small = torch.ops.aten.upsample_bilinear2d_backward(of_enlarged, regions.shape[2:], small, False)
            of_logits[some] = of_small.view_as(logits[some])
        return of_logits, None


def _mask_chunks(logits: Tensor, regions: Tensor) -> list[slice]:
    return chunks(len(logits), logits.shape[1] * regions.shape[2] * regions.shape[3], logits)


def _errors(logits: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
    """The probability of the wrong answer and the cross-entropy, each (masks, stages, pixels)."""
    enlarged = F.interpolate(logits.contiguous(), regions.shape[2:], mode="bilinear")
    wrong = enlarged.mul_(regions[:, 1:] - regions[:, :1]).flatten(2)
    return wrong.sigmoid(), F.softplus(wrong)


def class_loss(logits: Tensor, assigned: Tensor, judged: Tensor, class_weight: Tensor) -> Tensor:
    """Weighted mean cross-entropy for each decoder stage.

    An unmatched query is right to answer "no object", and just as right to answer any class of a
    layer that its image has no labels for. An image with no labels at all has no weight.

    Args:
        logits: (stages, batch, queries, classes + 1), with "no object" last.
        assigned: (stages, batch, queries) each query's class.
        judged: (batch, classes) whether the image has labels in the class's layer.
        class_weight: (classes + 1,)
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
    weights = class_weight[assigned] * judged.any(1, keepdim=True)
    return -(weights * log_likelihood).sum((1, 2)) / weights.sum((1, 2)).clamp(min=1e-6)
