"""Opens a checkpoint or an ONNX file. Torch is imported for a checkpoint alone."""

import sys
from pathlib import Path

from mmseg_shm.errors import InputError
from mmseg_shm.inference.segmenter import Segmenter


def open_model(path: Path, device: str | None = None, float32: bool = True) -> Segmenter:
    """Without ``float32``, a checkpoint runs in the fastest precision that is safe."""
    if path.suffix.lower() == ".onnx":
        from mmseg_shm.inference.onnx_network import open_onnx

        segmenter, is_derived = open_onnx(path, device)
    else:
        from mmseg_shm.inference.torch_network import open_checkpoint

        segmenter, is_derived = open_checkpoint(path, device, float32)
    if steps := segmenter.card.foreign_steps:
        raise InputError(
            f"{path} was tested on photos that passed {', '.join(steps)}, which only its own pipeline can do. "
            "Use mmseg-shm test --out, or train with a test pipeline that at most resizes."
        )
    if is_derived:
        print(f"{path} has no card, so this one was worked out from its settings:\n{segmenter.card}", file=sys.stderr)
    return segmenter
