"""A small convolutional decoder that predicts at the photo's own resolution. The ready model has it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_shm.models.heads import ClassCounts, class_counts
from mmseg_shm.models.pixel_losses import PixelLosses
from mmseg_shm.models.targets import Targets

FINE_CHANNELS = 16


def _convolution(given: int, width: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    return ConvModule(given, width, kernel, stride, dilation * (kernel // 2), dilation, norm_cfg=dict(type="BN"))


def _doubled(coarse: Tensor) -> Tensor:
    return F.interpolate(coarse, scale_factor=2, mode="bilinear")


@MODELS.register_module()
class LightHead(BaseModule):
    """Adds a coarser level for context, goes back down through the backbone's maps, and ends on the photo itself.

    Args:
        in_channels: Channels of the backbone's maps at strides 4, 8 and 16.
        num_classes: A count, or ``[(layer, count), ...]`` in the data set's order.
        channels: Its own widths at strides 4, 8, 16 and 32.
        thin_classes: As in ``PixelLosses``.
    """

    align_corners = False
    depth = False
    sees_photo = True

    def __init__(
        self,
        in_channels: Sequence[int],
        num_classes: ClassCounts,
        channels: Sequence[int] = (32, 64, 128, 128),
        thin_classes: Sequence[int] = (),
    ) -> None:
        super().__init__()
        self.layers = class_counts(num_classes)
        self.num_classes = self.out_channels = sum(self.layers.values())
        self.pixel_losses = PixelLosses(self.layers, thin_classes)
        self.prepare_sample = self.pixel_losses.add_centre_lines

        *widths, widest = channels
        self.coarsen = _convolution(in_channels[-1], widest, stride=2)
        # Only from afar does a joint show that it is straight, and a twig that it has a tree.
        self.context = nn.ModuleList(_convolution(widest, widest, dilation=dilation) for dilation in (1, 2, 3))
        self.lateral = nn.ModuleList(_convolution(*pair, kernel=1) for pair in zip(in_channels, widths, strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in zip(channels[1:], widths, strict=True))
        self.mix = nn.ModuleList(_convolution(width, width) for width in widths)
        self.from_photo = _convolution(3, FINE_CHANNELS, stride=2)
        self.to_fine = nn.Conv2d(widths[0], FINE_CHANNELS, 1)
        self.fine = _convolution(FINE_CHANNELS, FINE_CHANNELS)
        self.cls_embed = nn.Conv2d(FINE_CHANNELS, 4 * self.num_classes, 3, padding=1)  # For each pixel of a 2x2 block.

    def init_weights(self) -> None:
        """Every module has initialised itself."""

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        photo, *maps = feats
        merged = self.coarsen(maps[-1])
        for block in self.context:
            merged = merged + block(merged)
        for level in reversed(range(len(maps))):
            merged = self.mix[level](self.lateral[level](maps[level]) + _doubled(self.narrow[level](merged)))
        fine = self.fine(self.from_photo(photo) + _doubled(self.to_fine(merged)))
        return F.pixel_shuffle(self.cls_embed(fine), 2)

    def predict(
        self, feats: Sequence[Tensor], batch_img_metas: Sequence[dict], test_cfg: Mapping[str, Any] | None
    ) -> Tensor:
        return self(feats).float()

    def loss(
        self, feats: Sequence[Tensor], samples: Sequence[SegDataSample], train_cfg: object = None
    ) -> dict[str, Tensor]:
        return self.pixel_losses(self(feats), samples, Targets.of(samples, self.layers))
