"""The mmengine metric for label layers and depth."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger, print_log
from mmseg.registry import METRICS

from mmseg_shm.datasets.samples import predictions, sample_name
from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.evaluation.confusion import confusion_matrix, defined_mean, layer_scores
from mmseg_shm.evaluation.depth import depth_scores, depth_sums
from mmseg_shm.evaluation.tables import depth_table, layer_table, thin_table
from mmseg_shm.evaluation.thin import count_thin, thin_scores
from mmseg_shm.io.maps import write_maps
from mmseg_shm.kinds import BACKGROUND
from mmseg_shm.layers import DEPTH, Layer, layer_fields, layers_of, tasks_of


@METRICS.register_module()
class SHMMetric(BaseMetric):
    """IoU and accuracy of every class and layer, pooled over all pixels in 64-bit counts, and depth errors.

    Keys are those of ``layer_scores`` and ``depth_scores``. After the first layer they start with ``<layer>.``.
    Where every class is a layer of its own, ``mIoU.layers`` is the mean over them.

    Args:
        with_edges: Also report IoU with unlabelled pixels counted against the class predicted there.
        thin_classes: Classes such as cracks, which also get ``thin_scores``, as ``F1.<class>`` and so on.
        tolerance: The pixels by which a centre line may be off.
        output_dir: Where to save the predictions, under each sample's name. ``--out`` sets it.
        keep_results: Set by mmseg's ``--out`` beside ``output_dir``; the files are always kept.
        format_only: Save the predictions, and score nothing.
        collection: mmengine's ``collect_device``, ``collect_dir`` and ``prefix``.
    """

    default_prefix = ""

    def __init__(
        self,
        with_edges: bool = False,
        thin_classes: Sequence[str] = (),
        tolerance: float = 4.0,
        output_dir: str | None = None,
        keep_results: bool = True,
        format_only: bool = False,
        **collection: Any,
    ) -> None:
        if format_only and not output_dir:
            raise InputError("format_only saves the predictions, so it needs --out.")
        super().__init__(**collection)
        self.format_only = format_only
        self.thin_classes, self.tolerance = thin_classes, tolerance
        self.with_edges, self.output_dir = with_edges, output_dir

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            if self.output_dir:
                maps = predictions(sample, self.dataset_meta)
                write_maps(Path(self.output_dir), sample_name(sample), layers_of(self.dataset_meta), maps)
            self.results.append({} if self.format_only else self._count(sample))

    def score_names(self) -> list[str]:
        """Those that a validation gives, known before it from a photo that has every class."""
        layers = layers_of(self.dataset_meta)
        side = max((len(layer.classes) for layer in layers), default=2)
        sample: dict[str, Any] = {}
        for layer, ending in zip(layers, layer_fields("", (layer.name for layer in layers)), strict=True):
            truth = {"data": (torch.arange(side) % len(layer.classes)).repeat(1, side, 1)}
            scores = {"data": torch.zeros(len(layer.classes), side, side)}
            sample |= {f"gt_sem_seg{ending}": truth, f"pred_sem_seg{ending}": truth, f"seg_logits{ending}": scores}
        if DEPTH in tasks_of(self.dataset_meta):
            sample["gt_depth_map"] = sample["pred_depth_map"] = {"data": torch.ones(1, side, side)}
        return [f"{self.prefix}/{name}" if self.prefix else name for name in self._scores([self._count(sample)])[0]]

    def _count(self, sample: dict) -> dict[Any, Any]:
        """A confusion matrix or depth sums for each task that the sample has labels for, and thin classes' counts."""
        layers = layers_of(self.dataset_meta)
        counts: dict[Any, Any] = {}
        for name in self.thin_classes:
            check_choice("A thin class", name, [known for layer in layers for known in layer.classes])
        for layer, field in zip(layers, layer_fields("sem_seg", (layer.name for layer in layers)), strict=True):
            if f"gt_{field}" in sample:
                truth, prediction = sample[f"gt_{field}"]["data"], sample[f"pred_{field}"]["data"]
                try:
                    confusion = confusion_matrix(truth, prediction, len(layer.classes))
                except ValueError as error:
                    raise InputError(f"Cannot score {sample['img_path']}: {error}. Mend its mask.") from error
                if confusion[:-1].any():  # A photo without this layer has no edges either.
                    counts[layer.name] = confusion
                    for index in self._thin(layer):
                        scores = sample[field.replace("sem_seg", "seg_logits", 1)]["data"]
                        counts[layer.name, index] = count_thin(truth[0], prediction[0], scores, index, self.tolerance)
        if "gt_depth_map" in sample:
            sums = depth_sums(sample["gt_depth_map"]["data"], sample["pred_depth_map"]["data"])
            if sums.pixels:
                counts[DEPTH] = sums
        return counts

    def _thin(self, layer: Layer) -> list[int]:
        return [index for index, name in enumerate(layer.classes) if name in self.thin_classes]

    def compute_metrics(self, results: list[dict]) -> dict[str, float]:
        logger = MMLogger.get_current_instance()
        if self.format_only:
            logger.info(f"The predictions are in {self.output_dir}.")
            return {}
        metrics, tables = self._scores(results)
        for table in tables:
            logger.info(table)
        return metrics

    def _scores(self, results: list[dict]) -> tuple[dict[str, float], list[str]]:
        layers = layers_of(self.dataset_meta)
        metrics: dict[str, float] = {}
        tables: dict[str, str] = {}
        thin: dict[str, dict[str, float]] = {}
        for index, task in enumerate(tasks_of(self.dataset_meta)):
            counts = [result[task] for result in results if task in result]
            if not counts:
                print_log(f"No photo has labels for '{task}', so it has no scores.", "current", logging.WARNING)
                continue
            if task == DEPTH:
                scores = depth_scores(counts)
                prefix, table = "", depth_table(scores)
            else:
                layer, confusion = layers[index], sum(counts[1:], counts[0])
                scores = layer_scores(confusion, layer, with_edges=self.with_edges)
                for own in self._thin(layer):
                    name, own_counts = layer.classes[own], [one[task, own] for one in results if task in one]
                    thin[name] = thin_scores(confusion, own, own_counts)
                    scores.update((f"{key}.{name}", value) for key, value in thin[name].items())
                prefix, table = f"{task}." if index else "", layer_table(scores, layer)
            tables[task] = f"Scores on {len(counts)} photos:\n{table}"
            metrics.update((prefix + key, value) for key, value in scores.items())
        if len(layers) > 1 and all(_is_one_class_on_shared_background(layer, layers[0]) for layer in layers):
            together = Layer("class", [layer.classes[1] for layer in layers], [])
            scores = _overlapping_scores(metrics, layers)
            metrics.update({"mIoU.layers": scores["mIoU"], "mAcc.layers": scores["mAcc"]})
            tables = {
                "": f"Scores on {len(results)} photos:\n{layer_table(scores, together)}",
                DEPTH: tables.get(DEPTH, ""),
            }
        return metrics, list(filter(None, [*tables.values(), thin_table(thin, self.tolerance) if thin else ""]))


def _is_one_class_on_shared_background(layer: Layer, first: Layer) -> bool:
    return list(layer.kinds[:-1]) == [BACKGROUND] and layer.classes[0] == first.classes[0]


def _overlapping_scores(metrics: dict[str, float], layers: Sequence[Layer]) -> dict[str, float]:
    """The scores of classes that each have a layer, and their means without the backgrounds, as dacl10k scores."""
    scores: dict[str, float] = {}
    for name in ("IoU", "Acc"):
        keys = {f"{name}.{layer.classes[1]}": f"{layer.name}." if index else "" for index, layer in enumerate(layers)}
        per_class = {key: metrics.get(prefix + key, math.nan) for key, prefix in keys.items()}
        scores |= {**per_class, f"m{name}": defined_mean(np.array(list(per_class.values())))}
    return scores
