"""mmdet's FPN pixel decoder, with its last convolution folded into the mask embeddings."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from mmdet.models.layers import PixelDecoder
from torch import Tensor, nn

from mmseg_shm.models.chunks import chunks
from mmseg_shm.models.dense import takes_own_kernels
from mmseg_shm.models.winograd import WinogradConv2d


class InPlaceGroupNorm(nn.GroupNorm):
    """Predicts in place on a CPU, where a fresh map at stride 4 takes longer to get than to fill."""

    def forward(self, x: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not takes_own_kernels(x):
            return super().forward(x)

        def by_group(per_channel: Tensor) -> Tensor:
            grouped = per_channel.unflatten(1, (self.num_groups, -1))
            return grouped.mean(2, keepdim=True).expand_as(grouped).flatten(1)[..., None, None]

        def centred_squares(strip: Tensor) -> Tensor:
            return strip.sub_(mean).square().sum((2, 3))

        mean, (height, width) = by_group(x.mean((2, 3))), x.shape[2:]
        squares = [centred_squares(x[:, :, rows]) for rows in chunks(height, x.numel() // height, x)]
        variance = by_group(torch.stack(squares).sum(0)) / (height * width)
        scale = self.weight[:, None, None] * (variance + self.eps).rsqrt()
        return torch.addcmul(self.bias[:, None, None], x, scale, out=x)


class FoldedPixelDecoder(PixelDecoder):
    """A mask is ``embedding · mask_feature(pixels)``. Both steps are linear, so a few masks are far
    cheaper as one convolution with a kernel per mask than through all channels of ``mask_feature``.
    """

    def __init__(self, in_channels: Sequence[int], channels: int) -> None:
        super().__init__(list(in_channels), channels, channels)
        # mmdet has no setting for these classes. Ours add no state.
        for convolution in (*(block.conv for block in self.output_convs), self.mask_feature):
            convolution.__class__ = WinogradConv2d
        for block in (*self.lateral_convs, *self.output_convs):
            block.norm.__class__ = InPlaceGroupNorm

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        """The finest map (batch, channels, h, w), before ``mask_feature``."""
        pixels = self.last_feat_conv(feats[-1])
        for level in reversed(range(len(feats) - 1)):
            pixels = _with_coarser(self.lateral_convs[level](feats[level]), pixels)
            pixels = self.output_convs[level](pixels)
        return pixels

    def masks(self, pixels: Tensor, embeddings: Tensor) -> Tensor:
        """Mask logits (masks, h, w) of one image's ``pixels`` (channels, h, w) and ``embeddings``."""
        kernels = torch.einsum("mc,cikl->mikl", embeddings, self.mask_feature.weight)
        image = pixels.permute(1, 2, 0)[None].permute(0, 3, 1, 2)  # Only so does torch see that its channels are last.
        return F.conv2d(image, kernels, embeddings @ self.mask_feature.bias, padding=1)[0]


def _with_coarser(lateral: Tensor, coarse: Tensor) -> Tensor:
    """Adds the ``coarse`` map, enlarged to its nearest pixels. It may overwrite ``lateral``."""
    height, width = coarse.shape[2:]
    if takes_own_kernels(lateral) and not torch.is_grad_enabled() and lateral.shape[2:] == (2 * height, 2 * width):
        lateral.unflatten(3, (width, 2)).unflatten(2, (height, 2)).add_(coarse[:, :, :, None, :, None])
        return lateral
    return F.interpolate(coarse, size=lateral.shape[2:], mode="nearest").add_(lateral)
