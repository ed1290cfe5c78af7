"""The mmengine metric for label layers."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmseg.registry import METRICS
from prettytable import PrettyTable

from mmseg_shm.errors import InputError
from mmseg_shm.evaluation.confusion import confusion_matrix, layer_scores
from mmseg_shm.images import write_mask
from mmseg_shm.layers import Layer, layer_fields, layers_of


@METRICS.register_module()
class SHMMetric(BaseMetric):
    """IoU and accuracy of every class and layer, pooled over all pixels in 64-bit counts.

    Keys are those of ``layer_scores``. After the first layer they start with ``<layer>.``.

    Args:
        with_edges: Also report IoU with unlabelled pixels counted against the class predicted there.
        output_dir: Where to save predicted masks, under each sample's name. ``--out`` sets it.
        keep_results: Set by mmseg's ``--out`` beside ``output_dir``; masks are always kept.
    """

    default_prefix = ""

    def __init__(self, with_edges: bool = False, output_dir: str | None = None, keep_results: bool = True) -> None:
        super().__init__()
        self.with_edges, self.output_dir = with_edges, output_dir

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        layers = layers_of(self.dataset_meta)
        names = [layer.name for layer in layers]
        fields = list(zip(layers, layer_fields("gt_sem_seg", names), layer_fields("pred_sem_seg", names), strict=True))
        for sample in data_samples:
            counts = {}
            for layer, truth, predicted in fields:
                prediction = sample[predicted]["data"]
                if self.output_dir:
                    folder = Path(self.output_dir, layer.name if len(layers) > 1 else "")
                    name = sample.get("name", Path(sample["img_path"]).stem)
                    write_mask(folder / f"{name}.png", prediction.byte().cpu().numpy()[0], layer.palette)
                if truth in sample:
                    try:
                        confusion = confusion_matrix(sample[truth]["data"], prediction, len(layer.classes))
                    except ValueError as error:
                        raise InputError(f"Cannot score {sample['img_path']}: {error}. Mend its mask.") from error
                    if confusion[:-1].any():  # A photo without this layer has no edges either.
                        counts[layer.name] = confusion
            self.results.append(counts)

    def compute_metrics(self, results: list[dict]) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for index, layer in enumerate(layers_of(self.dataset_meta)):
            counts = [result[layer.name] for result in results if layer.name in result]
            if not counts:
                print_log(f"No photo has labels in '{layer.name}', so it has no scores.", "current", logging.WARNING)
                continue
            scores = layer_scores(sum(counts[1:], counts[0]), layer, with_edges=self.with_edges)
            print_log(f"Scores on {len(counts)} photos:\n{score_table(scores, layer)}", "current")
            prefix = f"{layer.name}." if index else ""
            metrics.update((prefix + key, value) for key, value in scores.items())
        return metrics


def score_table(scores: Mapping[str, float], layer: Layer) -> str:
    """One layer's scores for people, with a line on any class that the means lack."""
    columns = [name for name in ("IoU", "Acc", "IoU_with_edges") if f"m{name}" in scores]
    table = PrettyTable([layer.name, *(f"{name.replace('_', ' ')} %" for name in columns)], align="r")
    table.align[layer.name] = "l"
    rows = {name: [f"{column}.{name}" for column in columns] for name in layer.classes}
    means = {"mean": "", **{f"mean ({name})": f".{name}" for name in layer.means}}
    for label, keys in (
        *rows.items(),
        *((label, [f"m{column}{key}" for column in columns]) for label, key in means.items()),
    ):
        cells = ["-" if math.isnan(scores[key]) else f"{scores[key]:.2f}" for key in keys]
        table.add_row([label, *cells], divider=label == layer.classes[-1])
    absent = [name for name in layer.classes if math.isnan(scores[f"IoU.{name}"])]
    return (
        f"{table}\nNeither labelled nor predicted, so left out of the means: {', '.join(absent)}"
        if absent
        else str(table)
    )
