"""How much of a large tensor to work on at once."""

import torch
from torch import Tensor

# A CPU is fastest on pieces that fit its cache; a GPU on few, large kernels.
CPU_CHUNK_ELEMENTS = 1 << 20
ACCELERATOR_CHUNK_ELEMENTS = 1 << 26


def chunks(rows: int, row_elements: int, like: Tensor) -> list[slice]:
    """Rows to take at once on ``like``'s device. Autograd keeps every piece, so small ones gain it nothing."""
    if torch.jit.is_tracing():  # A trace would fix the number of pieces, and with it the photo's size.
        return [slice(None)]
    small = like.is_cpu and not torch.is_grad_enabled()
    step = max(1, (CPU_CHUNK_ELEMENTS if small else ACCELERATOR_CHUNK_ELEMENTS) // row_elements)
    return [slice(start, start + step) for start in range(0, rows, step)]


def joined(pieces: list[Tensor], dim: int) -> Tensor:
    """``torch.cat``, which would copy a lone piece."""
    return pieces[0] if len(pieces) == 1 else torch.cat(pieces, dim)
