"""Keeps a model's card during a run, and stores it in every checkpoint."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from mmseg_shm.engine.hooks import segmentor_of
from mmseg_shm.inference.card import ModelCard, View
from mmseg_shm.inference.deriving import derive_card
from mmseg_shm.io.images import shown_size
from mmseg_shm.layers import DEPTH

PHOTOS_ASKED_FOR_THEIR_LENS = 200


@HOOKS.register_module()
class ModelCardHook(Hook):
    def __init__(self) -> None:
        self.card: ModelCard | None = None
        self.validated_step: int | None = None

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        segmentor_of(runner).focal_px = checkpoint.get("meta", {}).get("card", {}).get("focal_px")

    def before_train(self, runner: Runner) -> None:
        config, dataset = runner.cfg, runner.train_dataloader.dataset
        if not isinstance(config.get("model"), Mapping):
            return  # A model that a program built has no settings to derive a card from.
        self.card = derive_card(config, dataset.metainfo, config.get("test_dataloader") or config.get("val_dataloader"))
        if self.card.depth:
            self.card = replace(self.card, focal_px=_typical_focal_px(dataset, self.card.views[DEPTH]))
        segmentor_of(runner).focal_px = self.card.focal_px
        runner.logger.info(f"The model's card:\n{self.card}")

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        if self.card:
            dataset = runner.val_dataloader.dataset
            scores = {key: float(value) for key, value in metrics.items() if _is_score(key, value)}
            data = Path(getattr(dataset, "data_root", None) or type(dataset).__name__).name
            self.card = replace(self.card, validation={"data": data, "photos": len(dataset), "scores": scores})
            self.validated_step = runner.iter

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if self.card:
            is_validated = checkpoint["meta"]["iter"] == self.validated_step
            checkpoint["meta"]["card"] = (self.card if is_validated else replace(self.card, validation=None)).plain()


def _is_score(key: str, value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value) and key not in ("time", "data_time")


def _typical_focal_px(dataset: Any, view: View) -> float | None:
    """In the pixels that the network sees. None if no training photo tells its lens."""
    while not hasattr(dataset, "get_data_info"):
        dataset = dataset.dataset
    lengths = []
    for index in range(0, len(dataset), max(1, len(dataset) // PHOTOS_ASKED_FOR_THEIR_LENS)):
        info = dataset.get_data_info(index)
        if info.get("focal_px"):
            side = max(shown_size(Path(info["img_path"])))
            lengths.append(info["focal_px"] * min(side, view.shrink_to or side) / side)
    return median(lengths) if lengths else None
