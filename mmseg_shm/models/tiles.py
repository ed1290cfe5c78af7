"""Prediction in overlapping tiles, for photos too large to take at once."""

from collections.abc import Callable, Sequence
from itertools import product

import torch
from torch import Tensor


def blend_tiles(
    predict: Callable[[Tensor], Tensor], inputs: Tensor, tile_size: Sequence[int], stride: Sequence[int]
) -> Tensor:
    """``predict`` on each tile of ``inputs`` (batch, 3, height, width), faded into its neighbours."""
    rows, columns = (_spans(inputs.shape[2 + axis], tile_size[axis], stride[axis]) for axis in (0, 1))
    if len(rows) == len(columns) == 1:
        return predict(inputs)
    blended = torch.empty(0)
    for (row, row_weights), (column, column_weights) in product(rows, columns):
        scores = predict(inputs[..., row, column])
        if not blended.numel():
            blended = scores.new_zeros(*scores.shape[:2], *inputs.shape[2:])
        blended[..., row, column].addcmul_(scores, torch.outer(row_weights, column_weights).to(scores))
    return blended


def _spans(length: int, tile: int, stride: int) -> list[tuple[slice, Tensor]]:
    """Tiles along one axis, with weights that peak mid-tile and add up to 1 at every pixel."""
    if not 0 < stride <= tile:
        raise ValueError(f"A stride of {stride} leaves gaps between tiles of {tile}. Use 1 to {tile}.")
    tile = min(tile, length)
    spans = [slice(start, start + tile) for start in (*range(0, length - tile, stride), length - tile)]
    ramp = torch.arange(1.0, tile + 1)
    peak = torch.minimum(ramp, ramp.flip(0))
    total = torch.zeros(length)
    for span in spans:
        total[span] += peak
    return [(span, peak / total[span]) for span in spans]
