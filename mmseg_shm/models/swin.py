"""mmseg's Swin Transformer with the same weights and answers, in less time and memory."""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmengine.model import initialize
from mmseg.models.backbones.swin import SwinBlock, SwinTransformer
from mmseg.models.utils.embed import PatchMerging
from mmseg.registry import MODELS
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks
from torch.utils.checkpoint import checkpoint

from mmseg_shm.models.chunks import chunks, joined
from mmseg_shm.models.dense import OneDNNLinear

# What Swin adds to the attention logit of two tokens that only the cyclic shift made neighbours.
APART = -100.0


class WindowPlan(NamedTuple):
    """Padding, shifting and partitioning of a token map, as two gathers.

    Windows that the shift wraps around the map's edge are kept apart, since they alone need a mask.
    """

    plain: Tensor  # (windows, window²): the token in each slot; height * width stands for padding
    wrapped: Tensor  # the same
    wrap_masks: Tensor  # (wrapped windows, 1, window², window²)
    slots: Tensor  # (height * width,): each token's slot, counting through both


@lru_cache(maxsize=64)
@torch.inference_mode(False)  # A cached plan may be used in training later.
def plan_windows(height: int, width: int, window: int, shift: int, device: torch.device) -> WindowPlan:
    """While a model is traced, the sizes are tensors, and the plan becomes part of the graph."""
    down, across = (height + window - 1) // window, (width + window - 1) // window

    def partition(grid: Tensor) -> Tensor:
        rolled = grid.roll((-shift, -shift), (0, 1)) if shift else grid
        return rolled.view(down, window, across, window).transpose(1, 2).reshape(-1, window**2)

    count = height * width
    rows = torch.arange(down * window, device=device)[:, None]
    columns = torch.arange(across * window, device=device)
    tokens = partition(torch.where((rows < height) & (columns < width), rows * width + columns, count))
    sides = partition((rows < shift).long() * 2 + (columns < shift).long())
    wraps = (sides != sides[:, :1]).any(1)
    plain, wrapped, sides = tokens[~wraps], tokens[wraps], sides[wraps]
    if shift and torch.jit.is_tracing():  # On a small map every window wraps, and ONNX cannot reshape none.
        plain = torch.cat([plain, torch.zeros_like(tokens[:1]) + count])
    wrap_masks = (sides[:, None, :, None] != sides[:, None, None, :]).float() * APART
    return WindowPlan(plain, wrapped, wrap_masks, torch.cat([plain, wrapped]).flatten().argsort()[:count])


class GatheringSwinBlock(SwinBlock):
    """Gathers windows by a cached index, and predicts in pieces that stay in the CPU's cache."""

    def forward(self, x: Tensor, hw_shape: tuple[int, int]) -> Tensor:
        plan = plan_windows(*hw_shape, self.attn.window_size, self.attn.shift_size, x.device)
        if not self.training:
            return self._predict(x, plan)
        # Stochastic depth as a factor for each image, so that blocks with different rates can share compiled code.
        ones = x.new_ones(len(x), 1, 1)
        factors = self.attn.drop(ones), self.ffn.dropout_layer(ones)
        if self.with_cp and x.requires_grad:
            return checkpoint(self._train, x, plan, *factors, use_reentrant=False)
        return self._train(x, plan, *factors)

    def _predict(self, x: Tensor, plan: WindowPlan) -> Tensor:
        x = x + self._attend(self.norm1(x), plan)
        pieces = (x[:, tokens] for tokens in chunks(x.shape[1], len(x) * self.ffn.feedforward_channels, x))
        return joined([piece + self.ffn.layers(self.norm2(piece)) for piece in pieces], dim=1)

    def _train(self, x: Tensor, plan: WindowPlan, attention_factor: Tensor, ffn_factor: Tensor) -> Tensor:
        x = x.addcmul(self._attend(self.norm1(x), plan), attention_factor)
        saves_memory_itself = self.with_cp or torch.compiler.is_compiling()
        feed_forward = self.ffn.layers if saves_memory_itself else self._feed_forward
        return x.addcmul(feed_forward(self.norm2(x)), ffn_factor)

    def _feed_forward(self, x: Tensor) -> Tensor:
        """``ffn``, but the backward pass works out the wide activation again, which is cheap, and none is kept."""
        widen, activation, dropout = self.ffn.layers[0]
        wide = widen(x)
        active, values = activation(wide), wide.detach()
        address = active.data_ptr()
        with saved_tensors_hooks(
            lambda tensor: tensor.shape if tensor.data_ptr() == address else tensor.detach(),
            lambda kept: kept if isinstance(kept, Tensor) else activation(values).view(kept),
        ):
            narrow = self.ffn.layers[1](dropout(active))
        return self.ffn.layers[2](narrow)

    def _attend(self, x: Tensor, plan: WindowPlan) -> Tensor:
        attention, window, shift = self.attn.w_msa, self.attn.window_size, self.attn.shift_size
        bias = attention.relative_position_bias_table[attention.relative_position_index]
        bias = bias.permute(2, 0, 1)[None].contiguous()
        x = F.pad(x, (0, 0, 0, 1))
        window_elements = len(x) * window**2 * 3 * attention.embed_dims
        pieces = [self._attend_in(x, plan.plain[some], bias) for some in chunks(len(plan.plain), window_elements, x)]
        for some in chunks(len(plan.wrapped), window_elements, x) if shift else ():
            masked_bias = (bias + plan.wrap_masks[some]).repeat(len(x), 1, 1, 1)
            pieces.append(self._attend_in(x, plan.wrapped[some], masked_bias))
        return joined(pieces, dim=1).index_select(1, plan.slots)

    def _attend_in(self, x: Tensor, tokens: Tensor, bias: Tensor) -> Tensor:
        attention = self.attn.w_msa
        gathered = x.index_select(1, tokens.flatten())
        heads = (attention.num_heads, attention.embed_dims // attention.num_heads)
        shape = (-1, self.attn.window_size**2, 3, *heads)
        query, key, value = attention.qkv(gathered).view(shape).permute(2, 0, 3, 1, 4).unbind()
        dropout = attention.attn_drop.p if self.training else 0.0
        mixed = F.scaled_dot_product_attention(query, key, value, bias.to(query.dtype), dropout, scale=attention.scale)
        return attention.proj_drop(attention.proj(mixed.transpose(1, 2).reshape(gathered.shape)))


class ReshapingPatchMerging(PatchMerging):
    """Joins each 2x2 block of tokens by a reshape, in place of the far slower ``Unfold``."""

    def forward(self, x: Tensor, input_size: tuple[int, int]) -> tuple[Tensor, tuple[int, int]]:
        (height, width), channels = input_size, self.in_channels
        grid = F.pad(x.view(-1, height, width, channels), (0, 0, 0, width % 2, 0, height % 2))
        height, width = (height + 1) // 2, (width + 1) // 2
        blocks = grid.view(-1, height, 2, width, 2, channels).permute(0, 1, 3, 5, 2, 4)
        merged = blocks.reshape(-1, height * width, 4 * channels)
        return self.reduction(self.norm(merged) if self.norm else merged), (height, width)


# mmseg has no setting for these classes. Ours add methods but no state.
FASTER = {SwinBlock: GatheringSwinBlock, PatchMerging: ReshapingPatchMerging, nn.Linear: OneDNNLinear}


@MODELS.register_module()
class SHMSwinTransformer(SwinTransformer):
    """Takes the arguments and state dict of mmseg's ``SwinTransformer``.

    A ``Pretrained`` init_cfg may also name a Hugging Face model, and must fill every weight.
    """

    def __init__(self, **swin_arguments: Any) -> None:
        super().__init__(**swin_arguments)
        for stage in self.stages:
            if stage.downsample and stage.downsample.sampler.stride != (2, 2):
                raise ValueError("SHMSwinTransformer halves the size at each stage. Use SwinTransformer for others.")
        for module in self.modules():
            for stock, faster in FASTER.items():
                if isinstance(module, stock):
                    module.__class__ = faster

    def forward(self, x: Tensor) -> list[Tensor]:
        """Leaves the maps with their channels last, as tokens are and as convolutions prefer them."""
        x, size = self.patch_embed(x)
        x = self.drop_after_pos(x + self.absolute_pos_embed if self.use_abs_pos_embed else x)
        maps = []
        for index, stage in enumerate(self.stages):
            x, size, tokens, map_size = stage(x, size)
            if index in self.out_indices:
                tokens = getattr(self, f"norm{index}")(tokens)
                maps.append(tokens.view(-1, *map_size, self.num_features[index]).permute(0, 3, 1, 2))
        return maps

    def init_weights(self) -> None:
        if self.init_cfg is None:
            super().init_weights()
        else:
            initialize(self, dict(type="BackboneWeights", source=self.init_cfg["checkpoint"]))
