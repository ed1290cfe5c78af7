"""The scores that crack papers use, for one class against all others."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from mmseg_shm.imaging.skeleton import thinned
from mmseg_shm.layers import UNLABELLED

THRESHOLDS = 1024


class ThinCounts(NamedTuple):
    """Of one photo's labelled pixels."""

    margins: np.ndarray  # (2, THRESHOLDS): outside and inside the class, by its lead over the best other class
    centre_line: (
        np.ndarray
    )  # of the true line those found and missed, and of the predicted line the false and the right ones


def count_thin(truth: Tensor, prediction: Tensor, scores: Tensor, index: int, tolerance: float) -> ThinCounts:
    """``truth`` and ``prediction`` are (height, width), and ``scores`` (classes, height, width)."""
    labelled = truth != UNLABELLED
    others = scores[[other for other in range(len(scores)) if other != index]].amax(0)
    bins = ((scores[index] - others).float().sigmoid() * THRESHOLDS).long().clamp(0, THRESHOLDS - 1)
    margins = ((truth == index) * THRESHOLDS + bins)[labelled].bincount(minlength=2 * THRESHOLDS)

    true, predicted = (((one == index) & labelled).cpu().numpy() for one in (truth, prediction))
    return ThinCounts(margins.view(2, -1).cpu().numpy(), centre_line_counts(true, predicted, tolerance))


def centre_line_counts(true: np.ndarray, predicted: np.ndarray, tolerance: float) -> np.ndarray:
    true, predicted = thinned(true), thinned(predicted)
    found, right = _near(predicted, tolerance)[true].sum(), _near(true, tolerance)[predicted].sum()
    return np.array([found, true.sum() - found, predicted.sum() - right, right])


def centre_line_f1(counts: np.ndarray) -> float:
    found, missed, false, right = counts
    return 2 / ((found + missed) / found + (right + false) / right) if found else 0 / missed


def thin_scores(confusion: np.ndarray, index: int, counts: Sequence[ThinCounts]) -> dict[str, float]:
    """In percent. ``best_F1`` takes the one threshold that is best for all photos together."""
    margins, centre_line = (np.sum(each, axis=0) for each in zip(*counts, strict=True))
    hits, true, predicted = confusion[index, index], confusion[index].sum(), confusion[:-1, index].sum()
    false_above, hits_above = margins[:, ::-1].cumsum(1)
    found, missed, false, _ = centre_line
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = {
            "precision": hits / predicted,
            "recall": hits / true,
            "F1": 2 * hits / (true + predicted),
            "best_F1": np.fmax.reduce(2 * hits_above / (true + hits_above + false_above)),
            "centre_line_IoU": found / (found + missed + false),
            "centre_line_F1": centre_line_f1(centre_line),
        }
    return {name: 100 * float(value) for name, value in scores.items()}


def _near(line: np.ndarray, tolerance: float) -> np.ndarray:
    return cv2.distanceTransform((~line).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= tolerance
