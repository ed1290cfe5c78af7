"""mmdet's FPN pixel decoder, with its last convolution folded into the mask embeddings."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from mmdet.models.layers import PixelDecoder
from torch import Tensor


class FoldedPixelDecoder(PixelDecoder):
    """A mask is ``embedding · mask_feature(pixels)``. Both steps are linear, so a few masks are far
    cheaper as one convolution with a kernel per mask than through all channels of ``mask_feature``.
    """

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        """The finest map (batch, channels, h, w), before ``mask_feature``."""
        pixels = self.last_feat_conv(feats[-1])
        for level in reversed(range(len(feats) - 1)):
            lateral = self.lateral_convs[level](feats[level])
            pixels = F.interpolate(pixels, size=lateral.shape[-2:], mode="nearest").add_(lateral)
            del lateral  # At stride 4 this map is a quarter of peak memory.
            pixels = self.output_convs[level](pixels)
        return pixels

    def masks(self, pixels: Tensor, embeddings: Tensor) -> Tensor:
        """Mask logits (masks, h, w) of one image's ``pixels`` (channels, h, w) and ``embeddings``."""
        kernels = torch.einsum("mc,cikl->mikl", embeddings, self.mask_feature.weight)
        return F.conv2d(pixels[None], kernels, embeddings @ self.mask_feature.bias, padding=1)[0]
