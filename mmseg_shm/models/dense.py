"""Linear layers on oneDNN, which torch uses for convolutions but not for float32 matrix products.

Torch's default, MKL, leaves AVX-512 unused on AMD processors, where oneDNN is twice as fast. Without AVX-512, MKL wins.
"""

from typing import Any

import torch
from torch import Tensor, nn

IS_FASTER = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def takes_own_kernels(x: Tensor) -> bool:
    """Float32 on a CPU. A trace, the compiler and a count of arithmetic, which turns oneDNN off, need torch's own."""
    if torch.jit.is_tracing() or torch.compiler.is_compiling() or not torch.backends.mkldnn.enabled:
        return False
    return x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``x @ weight.T + bias``"""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        rows, x_rows = gradient.flatten(0, -2).contiguous(), x.flatten(0, -2).contiguous()
        # The first factor is copied to transpose it, so it should be the narrower one.
        narrow_output = rows.shape[1] < x_rows.shape[1]
        of_weight = _product(rows.T, x_rows.T) if narrow_output else _product(x_rows.T, rows.T).T
        return _product(rows, weight.T).view(x.shape), of_weight, rows.sum(0) if ctx.needs_input_grad[2] else None


class OneDNNLinear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return _Linear.apply(x, self.weight, self.bias) if IS_FASTER and takes_own_kernels(x) else super().forward(x)
