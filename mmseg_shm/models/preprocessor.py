"""Normalises and pads a batch, with every label layer and depth."""

from typing import Any

import torch.nn.functional as F
from mmengine.structures import PixelData
from mmseg.models import SegDataPreProcessor
from mmseg.registry import MODELS

from mmseg_shm.layers import NO_DEPTH, UNLABELLED

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


@MODELS.register_module()
class SHMDataPreProcessor(SegDataPreProcessor):
    """BGR photos to RGB with ImageNet's statistics, padded to a multiple of ``size_divisor``."""

    def __init__(self, size_divisor: int = 32) -> None:
        padding = dict(size_divisor=size_divisor)
        super().__init__(IMAGENET_MEAN, IMAGENET_STD, bgr_to_rgb=True, test_cfg=padding, **padding)

    def forward(self, data: dict, training: bool = False) -> dict[str, Any]:
        # mmseg would pad the first layer alone, and depth with 255 metres.
        samples = data["data_samples"] if training else []
        depths = [sample.pop("gt_depth_map", None) for sample in samples]
        batch = super().forward(data, training)
        for sample, depth in zip(batch["data_samples"] or (), depths, strict=False):
            sample.set_metainfo({"pad_shape": tuple(batch["inputs"].shape[-2:])})
            unpadded: list[tuple[str, Any, float]] = [
                (field, layer, UNLABELLED) for field, layer in sample.items() if field.startswith("gt_sem_seg_")
            ]
            if depth is not None:
                unpadded.append(("gt_depth_map", depth, NO_DEPTH))
            for field, values, blank in unpadded:
                padded = F.pad(values.data.to(self.device), sample.padding_size, value=blank)
                setattr(sample, field, PixelData(data=padded))
        return batch
