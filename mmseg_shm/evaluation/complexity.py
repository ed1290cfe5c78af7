"""What a model costs: its size, its arithmetic, and the time and memory of predicting and of training."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from mmengine import Config
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch.utils.flop_counter import FlopCounterMode

from mmseg_shm.evaluation.memory import peak_bytes
from mmseg_shm.layers import layer_fields

Figures = dict[str, float]


def prediction_cost(config: Config, size: Sequence[int], repeats: int) -> Figures:
    """For one photo, from 8-bit pixels to classes. Call it in a fresh process, whose peak memory it reports."""
    model = _build(config).eval()
    with torch.no_grad():
        seconds = _median_seconds(lambda: model.test_step(noise_batch(model, size, 1)), repeats)
        peak = peak_bytes()
        torch.backends.mkldnn.set_flags(False)  # The counter sees neither into oneDNN nor into fused attention.
        torch.backends.cuda.enable_flash_sdp(False)
        with FlopCounterMode(display=False) as counter:
            model.test_step(noise_batch(model, size, 1))
    return {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "macs": counter.get_total_flops() / 2,
        "predict_seconds": seconds,
        "predict_bytes": peak,
    }


def training_cost(config: Config, size: Sequence[int], batch_size: int, repeats: int) -> Figures:
    """For one step with the config's optimiser. Call it in a fresh process too."""
    model = _build(config).train()
    optimiser = build_optim_wrapper(model, config.optim_wrapper)
    seconds = _median_seconds(lambda: model.train_step(noise_batch(model, size, batch_size, True), optimiser), repeats)
    return {"step_seconds": seconds, "step_bytes": peak_bytes()}


def _build(config: Config) -> Any:
    torch.manual_seed(0)
    return revert_sync_batchnorm(MODELS.build(config.model)).to(get_device())


def noise_batch(model: Any, size: Sequence[int], count: int, labelled: bool = False) -> dict[str, list]:
    """Noise photos. Their labels are a stripe of every class, the most that MaskFormer has to match."""
    samples = [SegDataSample(metainfo=dict(ori_shape=tuple(size), img_shape=tuple(size))) for _ in range(count)]
    head = model.decode_head
    layers = head.layers if isinstance(getattr(head, "layers", None), dict) else {"stock": head.num_classes}
    for sample in samples if labelled else ():
        for field, classes in zip(layer_fields("gt_sem_seg", layers), layers.values(), strict=True):
            setattr(sample, field, PixelData(data=(torch.arange(size[1]) * classes // size[1]).repeat(1, size[0], 1)))
        if getattr(head, "depth", False):
            sample.gt_depth_map = PixelData(data=torch.full((1, *size), 10.0))
    return dict(inputs=[torch.randint(256, (3, *size), dtype=torch.uint8) for _ in samples], data_samples=samples)


def _median_seconds(work: Callable[[], object], repeats: int) -> float:
    """The first run warms up, and is not counted."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])
