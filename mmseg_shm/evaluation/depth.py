"""Depth scores from a few sums for each photo, so memory does not grow with the pixels."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import torch
from torch import Tensor

from mmseg_shm.layers import NO_DEPTH

D1_RATIO = 1.25


@dataclass(frozen=True)
class DepthSums:
    """Sums over one photo's measured pixels."""

    pixels: float
    squared_error: float
    relative_error: float
    within_ratio: float


def depth_sums(truth: Tensor, prediction: Tensor) -> DepthSums:
    valid = truth > NO_DEPTH
    truth, prediction = truth[valid].cpu(), prediction[valid].float().cpu()  # Apple's GPUs have no float64.
    error = prediction - truth
    # Written without a division, a prediction of 0 or less cannot pass.
    close = (prediction < D1_RATIO * truth) & (truth < D1_RATIO * prediction)
    terms = (error.square(), error.abs() / truth, close)
    return DepthSums(len(truth), *torch.stack([term.sum(dtype=torch.float64) for term in terms]).tolist())


def depth_scores(photos: Sequence[DepthSums]) -> dict[str, float]:
    """``RMSE`` in metres, ``AbsRel`` and ``d1`` as fractions, pooled over pixels; and each ``_per_image``.

    Photos with no measured pixel are left out. With none left, there are no scores.
    """
    sums = np.array([astuple(photo) for photo in photos if photo.pixels])
    if not len(sums):
        return {}
    scores = {}
    for suffix, rows in (("", sums.sum(0, keepdims=True)), ("_per_image", sums)):
        squared, relative, within = (rows[:, 1:] / rows[:, :1]).T
        for name, values in (("RMSE", np.sqrt(squared)), ("AbsRel", relative), ("d1", within)):
            scores[name + suffix] = float(values.mean())
    return scores
