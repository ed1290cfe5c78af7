"""mmseg's Swin Transformer with the same weights and answers, in less time and memory."""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmseg.models.backbones.swin import SwinBlock, SwinTransformer
from mmseg.registry import MODELS
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mmseg_shm.models.chunks import rows_per_chunk
from mmseg_shm.weights.loading import fill_backbone, read_weights

# What Swin adds to the attention logit of two tokens that only the cyclic shift made neighbours.
APART = -100.0


class WindowPlan(NamedTuple):
    """Padding, shifting and partitioning of a token map, as two gathers.

    Windows that the shift wraps around the map's edge come last, since they alone need a mask.
    """

    tokens: Tensor  # (windows, window²): the token in each slot; height * width stands for padding
    slots: Tensor  # (height * width,): each token's slot
    wrap_masks: Tensor  # (wrapped windows, 1, window², window²)


@lru_cache(maxsize=32)
@torch.inference_mode(False)  # A cached plan may be used in training later.
def plan_windows(height: int, width: int, window: int, shift: int, device: torch.device) -> WindowPlan:
    def partition(grid: Tensor) -> Tensor:
        rolled = grid.roll((-shift, -shift), (0, 1))
        return rolled.view(len(grid) // window, window, -1, window).transpose(1, 2).reshape(-1, window**2)

    count = height * width
    rows = torch.arange(height + -height % window, device=device)[:, None]
    columns = torch.arange(width + -width % window, device=device)
    tokens = partition(torch.where((rows < height) & (columns < width), rows * width + columns, count))
    sides = partition((rows < shift) * 2 + (columns < shift))
    wraps = (sides != sides[:, :1]).any(1)
    tokens, sides = torch.cat([tokens[~wraps], tokens[wraps]]), sides[wraps]
    wrap_masks = (sides[:, None, :, None] != sides[:, None, None, :]) * APART
    return WindowPlan(tokens, tokens.flatten().argsort()[:count], wrap_masks)


class GatheringSwinBlock(SwinBlock):
    """Gathers windows by a cached index, and predicts in pieces that stay in the CPU's cache."""

    def forward(self, x: Tensor, hw_shape: tuple[int, int]) -> Tensor:
        if self.with_cp and x.requires_grad:
            return checkpoint(self._forward, x, hw_shape, use_reentrant=False)
        return self._forward(x, hw_shape)

    def _forward(self, x: Tensor, hw_shape: tuple[int, int]) -> Tensor:
        x = x + self.attn.drop(self._attend(self.norm1(x), hw_shape))
        if self.training:  # Stochastic depth draws once per image, so it must see whole images.
            return self.ffn(self.norm2(x), identity=x)
        step = rows_per_chunk(x, len(x) * self.ffn.feedforward_channels)
        pieces = (x[:, start : start + step] for start in range(0, x.shape[1], step))
        return torch.cat([self.ffn(self.norm2(piece), identity=piece) for piece in pieces], dim=1)

    def _attend(self, x: Tensor, hw_shape: tuple[int, int]) -> Tensor:
        attention, window = self.attn.w_msa, self.attn.window_size
        plan = plan_windows(int(hw_shape[0]), int(hw_shape[1]), window, self.attn.shift_size, x.device)
        bias = attention.relative_position_bias_table[attention.relative_position_index]
        bias = bias.permute(2, 0, 1)[None].contiguous()
        x = F.pad(x, (0, 0, 0, 1))
        step = rows_per_chunk(x, len(x) * window**2 * 3 * attention.embed_dims)
        plain = len(plan.tokens) - len(plan.wrap_masks)
        pieces = [
            self._attend_in(x, plan.tokens[:plain][start : start + step], bias) for start in range(0, plain, step)
        ]
        for start in range(0, len(plan.wrap_masks), step):
            masked_bias = (bias + plan.wrap_masks[start : start + step]).repeat(len(x), 1, 1, 1)
            pieces.append(self._attend_in(x, plan.tokens[plain + start : plain + start + step], masked_bias))
        return torch.cat(pieces, dim=1).index_select(1, plan.slots)

    def _attend_in(self, x: Tensor, tokens: Tensor, bias: Tensor) -> Tensor:
        attention = self.attn.w_msa
        gathered = x.index_select(1, tokens.flatten())
        shape = (-1, tokens.shape[1], 3, attention.num_heads, attention.embed_dims // attention.num_heads)
        query, key, value = attention.qkv(gathered).view(shape).permute(2, 0, 3, 1, 4).unbind()
        dropout = attention.attn_drop.p if self.training else 0.0
        mixed = F.scaled_dot_product_attention(query, key, value, bias.to(query.dtype), dropout, scale=attention.scale)
        return attention.proj_drop(attention.proj(mixed.transpose(1, 2).reshape(gathered.shape)))


@MODELS.register_module()
class SHMSwinTransformer(SwinTransformer):
    """Takes the arguments and state dict of mmseg's ``SwinTransformer``.

    A ``Pretrained`` init_cfg may also name a Hugging Face model, and must fill every weight.
    """

    def __init__(self, **swin_arguments: Any) -> None:
        super().__init__(**swin_arguments)
        for stage in self.stages:
            for block in stage.blocks:
                # mmseg has no setting for the block's class. Ours adds methods but no state.
                block.__class__ = GatheringSwinBlock

    def init_weights(self) -> None:
        if self.init_cfg is None:
            super().init_weights()
        else:
            source = self.init_cfg["checkpoint"]
            fill_backbone(self, read_weights(source), source)
