"""How much of a large tensor to work on at once."""

from itertools import pairwise

import torch
from torch import Tensor

# A CPU is fastest on pieces that fit its cache; a GPU on few, large kernels.
CPU_CHUNK_ELEMENTS = 1 << 20
ACCELERATOR_CHUNK_ELEMENTS = 1 << 26


def chunks(rows: int, row_elements: int, like: Tensor, traced: int = 1) -> list[slice]:
    """Rows to take at once on ``like``'s device. Autograd keeps every piece, so small ones gain it nothing.

    Args:
        traced: The number of pieces in an exported graph, which is the same for photos of every size.
            Above 1, ``rows`` must come from a tensor's shape, which a trace follows.
    """
    if torch.jit.is_tracing():
        cuts = [rows * piece // traced for piece in range(1, traced)]
        return [slice(start, end) for start, end in pairwise([None, *cuts, None])]
    small = like.is_cpu and not torch.is_grad_enabled()
    step = max(1, (CPU_CHUNK_ELEMENTS if small else ACCELERATOR_CHUNK_ELEMENTS) // row_elements)
    return [slice(start, start + step) for start in range(0, rows, step)]


def joined(pieces: list[Tensor], dim: int) -> Tensor:
    """``torch.cat``, which would copy a lone piece."""
    return pieces[0] if len(pieces) == 1 else torch.cat(pieces, dim)
