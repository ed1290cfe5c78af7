"""How much of a large tensor to work on at once."""

import torch
from torch import Tensor

# A CPU is fastest on pieces that fit its cache; a GPU on few, large kernels.
CPU_CHUNK_ELEMENTS = 1 << 20
ACCELERATOR_CHUNK_ELEMENTS = 1 << 26


def rows_per_chunk(like: Tensor, row_elements: int) -> int:
    """Rows to take at once on ``like``'s device. Autograd keeps every piece, so small ones gain it nothing."""
    small = like.device.type == "cpu" and not torch.is_grad_enabled()
    return max(1, (CPU_CHUNK_ELEMENTS if small else ACCELERATOR_CHUNK_ELEMENTS) // int(row_elements))
