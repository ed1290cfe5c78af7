"""Normalises and pads a batch, with every label layer and depth."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.structures import PixelData
from mmseg.models import SegDataPreProcessor
from mmseg.registry import MODELS
from torch import Tensor

from mmseg_shm.layers import NO_DEPTH, UNLABELLED

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


@MODELS.register_module()
class SHMDataPreProcessor(SegDataPreProcessor):
    """BGR photos to RGB with ImageNet's statistics, padded to a multiple of ``size_divisor``."""

    def __init__(self, size_divisor: int = 32) -> None:
        padding = dict(size_divisor=size_divisor)
        super().__init__(IMAGENET_MEAN, IMAGENET_STD, bgr_to_rgb=True, test_cfg=padding, **padding)
        self._non_blocking = torch.cuda.is_available()

    def forward(self, data: dict, training: bool = False) -> dict[str, Any]:
        """mmseg's own would pad the first layer alone, pad depth with 255 metres, and wait for a GPU at each photo."""
        data = self.cast_data(data)
        photos, samples = data["inputs"], data.get("data_samples")
        step = self.size_divisor
        height, width = (math.ceil(max(photo.shape[axis] for photo in photos) / step) * step for axis in (1, 2))
        paddings = [(0, width - photo.shape[2], 0, height - photo.shape[1]) for photo in photos]
        inputs = [
            _padded((photo.flip(0) - self.mean) / self.std, padding)
            for photo, padding in zip(photos, paddings, strict=True)
        ]
        for sample, photo, padding in zip(samples or (), photos, paddings, strict=False):
            if not training:
                sample.set_metainfo(dict(pad_shape=(height, width), img_padding_size=padding))
                continue
            sample.set_metainfo(dict(img_shape=tuple(photo.shape[1:]), pad_shape=(height, width), padding_size=padding))
            for field, values in list(sample.items()):
                if field.startswith("gt_") and any(padding):
                    blank = UNLABELLED if field.startswith("gt_sem_seg") else NO_DEPTH
                    setattr(sample, field, PixelData(data=F.pad(values.data, padding, value=blank)))
        return dict(inputs=torch.stack(inputs), data_samples=samples)


def _padded(values: Tensor, padding: Sequence[int]) -> Tensor:
    return F.pad(values, padding) if any(padding) else values
