"""Wide 3x3 convolutions on a CPU, by Winograd's F(4x4, 3x3) as Lavin and Gray (2016) state it.

It takes 36 multiplications for each 4x4 tile of outputs, in place of 144. Torch has it for GPUs alone.
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmseg_shm.models.dense import takes_own_kernels

# With AVX-512, torch's convolutions use it, but on AMD processors its matrix products do not.
IS_FASTER = torch.backends.cpu.get_cpu_capability() == "AVX2"
LEAST_CHANNELS, LEAST_PIXELS = 128, 1500  # Below these, the transforms cost more than they save.
TILES_AT_ONCE = 256  # Enough for a fast matrix product, and few enough for the cache.


def _on_both_axes(rows: list[list[float]]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float64)
    return torch.kron(matrix, matrix).float()


# fmt: off
FROM_INPUT = _on_both_axes([
    [4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1],
])
FROM_KERNEL = _on_both_axes([
    [1 / 4, 0, 0], [-1 / 6, -1 / 6, -1 / 6], [-1 / 6, 1 / 6, -1 / 6],
    [1 / 24, 1 / 12, 1 / 6], [1 / 24, -1 / 12, 1 / 6], [0, 0, 1],
])
TO_OUTPUT = _on_both_axes([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
# fmt: on


class WinogradConv2d(nn.Conv2d):
    """For a 3x3 convolution with a padding of 1, and no stride, dilation or groups."""

    def forward(self, x: Tensor) -> Tensor:
        is_wide = min(self.in_channels, self.out_channels) >= LEAST_CHANNELS
        if IS_FASTER and is_wide and takes_own_kernels(x) and x.shape[2] * x.shape[3] >= LEAST_PIXELS:
            return _Convolution.apply(x, self.weight, self.bias)
        return super().forward(x)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _convolved(x, weight) if bias is None else _convolved(x, weight).add_(bias[:, None, None])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        outputs, inputs = weight.shape[:2]
        of_kernels = x.new_zeros(36, outputs, inputs)
        for image, rows in _strips(x):
            of_products = _transformed(gradient[image], rows, TO_OUTPUT.T, margin=0)
            of_kernels.baddbmm_(of_products.mT, _transformed(x[image], rows, FROM_INPUT, margin=1))
        of_weight = (of_kernels.flatten(1).T @ FROM_KERNEL).view(weight.shape)
        of_x = _convolved(gradient, weight.flip(2, 3).transpose(0, 1))
        return of_x, of_weight, gradient.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None


def _convolved(x: Tensor, weight: Tensor) -> Tensor:
    (outputs, inputs), (batch, _, height, width) = weight.shape[:2], x.shape
    kernels = (FROM_KERNEL @ weight.transpose(0, 1).reshape(-1, 9).T).view(36, inputs, outputs)
    result = torch.empty(batch, outputs, height, width, memory_format=torch.channels_last)
    for image, rows in _strips(x):
        products = _transformed(x[image], rows, FROM_INPUT, margin=1) @ kernels
        tiles = (TO_OUTPUT @ products.flatten(1)).view(4, 4, -1, -(-width // 4), outputs)
        strip = tiles.permute(2, 0, 3, 1, 4).flatten(2, 3).flatten(0, 1)
        result[image, :, rows] = strip[: rows.stop - rows.start, :width].permute(2, 0, 1)
    return result


def _strips(x: Tensor) -> Iterator[tuple[int, slice]]:
    batch, _, height, width = x.shape
    step = 4 * max(1, 4 * TILES_AT_ONCE // width)
    for image in range(batch):
        for top in range(0, height, step):
            yield image, slice(top, min(top + step, height))


def _transformed(image: Tensor, rows: slice, matrix: Tensor, margin: int) -> Tensor:
    """(36, tiles, channels): ``matrix`` times each 4x4 tile in the ``rows``, with a ``margin`` around the tile."""
    channels, _, width = image.shape
    top, bottom = rows.start - margin, rows.stop + -(rows.stop - rows.start) % 4 + margin
    strip, above = image[:, max(top, 0) : bottom].permute(1, 2, 0), max(-top, 0)
    strip = F.pad(strip, (0, 0, margin, margin + -width % 4, above, bottom - top - above - len(strip)))
    side = 4 + 2 * margin
    tiles = strip.unfold(0, side, 4).unfold(1, side, 4).permute(3, 4, 0, 1, 2)
    return (matrix @ tiles.reshape(side**2, -1)).view(36, -1, channels)
