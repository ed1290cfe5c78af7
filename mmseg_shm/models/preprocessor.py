"""Normalises and pads a batch, with every label layer."""

from typing import Any

import torch.nn.functional as F
from mmengine.structures import PixelData
from mmseg.models import SegDataPreProcessor
from mmseg.registry import MODELS

from mmseg_shm.layers import UNLABELLED

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


@MODELS.register_module()
class SHMDataPreProcessor(SegDataPreProcessor):
    """BGR photos to RGB with ImageNet's statistics, padded to a multiple of ``size_divisor``."""

    def __init__(self, size_divisor: int = 32) -> None:
        padding = dict(size_divisor=size_divisor)
        super().__init__(IMAGENET_MEAN, IMAGENET_STD, bgr_to_rgb=True, test_cfg=padding, **padding)

    def forward(self, data: dict, training: bool = False) -> dict[str, Any]:
        batch = super().forward(data, training)
        if training:
            for sample in batch["data_samples"]:
                sample.set_metainfo({"pad_shape": tuple(batch["inputs"].shape[-2:])})
                for field, layer in list(sample.items()):
                    if field.startswith("gt_sem_seg_"):  # mmseg pads the first layer alone.
                        padded = F.pad(layer.data, sample.padding_size, value=UNLABELLED)
                        setattr(sample, field, PixelData(data=padded))
        return batch
