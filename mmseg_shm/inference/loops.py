"""Validation and test loops that predict through the Segmenter, so a score is that of the masks that users get."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from mmengine.model import BaseTTAModel
from mmengine.runner import TestLoop, ValLoop, autocast
from mmengine.structures import PixelData
from mmseg.models import EncoderDecoder
from mmseg.registry import LOOPS
from mmseg.structures import SegDataSample

from mmseg_shm.engine.hooks import segmentor_of
from mmseg_shm.imaging.resizing import resize_values
from mmseg_shm.inference.deriving import derive_card, pipeline_steps, resizing_view
from mmseg_shm.inference.segmenter import Segmenter
from mmseg_shm.inference.torch_network import TorchNetwork
from mmseg_shm.layers import DEPTH, layer_fields


class _ThroughSegmenter:
    """Test-time augmentation, and a model or a pipeline that no card can state, run in mmengine's own way."""

    phase: str
    runner: Any
    evaluator: Any
    dataloader: Any
    fp16: bool

    def __init__(self, runner: Any, dataloader: Any, evaluator: Any, fp16: bool = False) -> None:
        self.settings = dataloader if _has_a_card(runner, dataloader) else None
        if self.settings:
            dataloader = _without_resizing(dataloader)
        super().__init__(runner, dataloader, evaluator, fp16)  # type: ignore[call-arg]

    def run(self) -> dict:
        if self.settings:
            model = segmentor_of(self.runner)
            card = derive_card(self.runner.cfg, self.dataloader.dataset.metainfo, self.settings)
            self.segmenter = Segmenter(replace(card, focal_px=getattr(model, "focal_px", None)), TorchNetwork(model))
        return super().run()  # type: ignore[misc]

    def run_iter(self, idx: int, data_batch: dict) -> None:
        if not self.settings:
            super().run_iter(idx, data_batch)  # type: ignore[misc]
            return
        self.runner.call_hook(f"before_{self.phase}_iter", batch_idx=idx, data_batch=data_batch)
        with autocast(enabled=self.fp16):
            outputs = list(map(self._predict, data_batch["inputs"], data_batch["data_samples"], strict=True))
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        self.runner.call_hook(f"after_{self.phase}_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs)

    def _predict(self, photo: torch.Tensor, sample: SegDataSample) -> SegDataSample:
        """Fills in the fields that mmseg's metrics and hooks read."""
        maps, scores, _ = self.segmenter(photo.permute(1, 2, 0).numpy(), sample.get("focal_px"), keep_scores=True)
        for ending, name in zip(layer_fields("", scores), scores, strict=True):
            setattr(sample, f"seg_logits{ending}", PixelData(data=torch.from_numpy(scores[name])))
            setattr(sample, f"pred_sem_seg{ending}", PixelData(data=torch.from_numpy(maps[name])[None].long()))
        if DEPTH in maps:
            sample.pred_depth_map = PixelData(data=torch.from_numpy(resize_values(maps[DEPTH], photo.shape[1:]))[None])
        return sample


@LOOPS.register_module()
class SegmenterValLoop(_ThroughSegmenter, ValLoop):
    phase = "val"


@LOOPS.register_module()
class SegmenterTestLoop(_ThroughSegmenter, TestLoop):
    phase = "test"


def _has_a_card(runner: Any, dataloader: Any) -> bool:
    predicts_as_mmseg = type(segmentor_of(runner)).predict is EncoderDecoder.predict
    is_augmented = any(isinstance(module, BaseTTAModel) for module in runner.model.modules())
    if is_augmented or not predicts_as_mmseg or not isinstance(dataloader, Mapping):
        return False
    if not isinstance(runner.cfg.get("model"), Mapping) or not isinstance(dataloader["dataset"], Mapping):
        return False
    return not derive_card(runner.cfg, {"layers": []}, dataloader).foreign_steps


def _without_resizing(dataloader: Any) -> Any:
    """The card states the size, and the Segmenter needs the whole photo."""
    dataloader = copy.deepcopy(dataloader)
    for step in pipeline_steps(dataloader["dataset"]):
        if resizing_view(step):
            step.clear()
            step.update(type="Compose", transforms=[])
    return dataloader
