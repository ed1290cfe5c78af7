"""Segmentation scores from exact pixel counts."""

import numpy as np
import torch
from torch import Tensor

from mmseg_shm.layers import UNLABELLED, Layer


def confusion_matrix(truth: Tensor, prediction: Tensor, classes: int) -> np.ndarray:
    """(classes + 1, classes) int64 counts by truth and prediction. The last row is the unlabelled pixels."""
    # Counting every possible label costs nothing, and shows labels that are no class.
    cells = truth.flatten().int() * classes + prediction.flatten().int()
    counts = torch.bincount(cells, minlength=(UNLABELLED + 1) * classes).cpu().numpy()
    if counts[classes * classes : UNLABELLED * classes].any() or len(counts) > (UNLABELLED + 1) * classes:
        raise ValueError(f"it holds labels beyond the {classes} classes")
    return counts.reshape(-1, classes)[[*range(classes), UNLABELLED]]


def class_scores(confusion: np.ndarray, *, with_edges: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """IoU and accuracy of each class in percent; NaN where they are 0/0.

    Args:
        with_edges: Count what is predicted on an unlabelled pixel as a false positive of that class.
    """
    labelled = confusion[:-1]
    hits, true = labelled.diagonal(), labelled.sum(1)
    predicted = (confusion if with_edges else labelled).sum(0)
    with np.errstate(invalid="ignore"):
        return 100 * hits / (true + predicted - hits), 100 * hits / true


def layer_scores(confusion: np.ndarray, layer: Layer, *, with_edges: bool = False) -> dict[str, float]:
    """``mIoU``, ``mAcc`` and ``aAcc``; ``mIoU.<mean>`` and ``mAcc.<mean>``; ``IoU.<class>`` and ``Acc.<class>``.

    With ``with_edges``, every IoU comes a second time as ``IoU_with_edges``.
    """
    iou, accuracy = class_scores(confusion)
    per_class = {"IoU": iou, "Acc": accuracy}
    if with_edges:
        per_class["IoU_with_edges"] = class_scores(confusion, with_edges=True)[0]
    labelled = int(confusion[:-1].sum())
    scores = {f"m{name}": defined_mean(values) for name, values in per_class.items()}
    scores["aAcc"] = 100 * int(confusion.trace()) / labelled if labelled else float("nan")
    for name, values in per_class.items():
        for mean, members in layer.means.items():
            scores[f"m{name}.{mean}"] = defined_mean(values[np.isin(layer.classes, members)])
        scores.update((f"{name}.{label}", float(value)) for label, value in zip(layer.classes, values, strict=True))
    return scores


def defined_mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else float("nan")
