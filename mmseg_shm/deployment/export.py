"""Writes a checkpoint as one ONNX file for photos of any size, or as a checkpoint with nothing but its weights."""

import io
import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from mmseg.models.utils import Upsample
from torch import nn

from mmseg_shm.datasets.synthetic.concrete_wall import render_concrete_wall
from mmseg_shm.deployment.onnx_network import CARD_KEY, CARD_VERSION, INPUT, OUTPUT, OnnxNetwork
from mmseg_shm.deployment.torch_network import TorchNetwork
from mmseg_shm.errors import InputError
from mmseg_shm.files import atomic_path

OPSET = 17
TRACED_SIZE = (300, 470)
# Of the scores' range. Other sizes than the traced one show whether anything in the graph is fixed to it.
TOLERANCE, CHECKED_SIZES = 5e-3, ((250, 333), (520, 288), (40, 60))


def export_slim(network: TorchNetwork, out: Path) -> None:
    with atomic_path(out) as scratch:
        torch.save({**network.stored, "state_dict": network.model.state_dict()}, scratch)


def export_onnx(network: TorchNetwork, out: Path) -> float:
    """Returns the largest difference from torch's scores, relative to their range. Past TOLERANCE, nothing is kept."""
    photos = [_test_photo(size) for size in CHECKED_SIZES]
    expected = list(map(network.scores, photos))
    graph = _trace(network)
    onnx.helper.set_model_props(graph, {CARD_KEY: json.dumps({"version": CARD_VERSION, **network.card._asdict()})})
    refusal = f"so {out} was not written. This model works at one size alone when traced; use its checkpoint."
    with atomic_path(out) as scratch:
        onnx.save(graph, scratch)
        try:
            actual = list(map(OnnxNetwork(scratch, "cpu").scores, photos))
            difference = max(
                np.abs(one - other).max() / np.ptp(other) for one, other in zip(actual, expected, strict=True)
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"The exported graph does not run at other sizes, {refusal}") from error
        if not difference <= TOLERANCE:
            raise InputError(f"The exported graph differs from torch by {difference:.1%}, {refusal}")
    return float(difference)


def _trace(network: TorchNetwork) -> onnx.ModelProto:
    network.model.traces_any_size = True
    for parent in list(network.modules()):
        for name, module in parent.named_children():
            if isinstance(module, Upsample) and module.scale_factor:  # mmseg's own fixes its output size.
                setattr(parent, name, nn.Upsample(None, module.scale_factor, module.mode, module.align_corners))
    file, free = io.BytesIO(), {INPUT: {0: "height", 1: "width"}, OUTPUT: {1: "height", 2: "width"}}
    example = torch.from_numpy(_test_photo(TRACED_SIZE))
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # The check against torch says more than the tracer's doubts.
        names = dict(input_names=[INPUT], output_names=[OUTPUT], dynamic_axes=free)
        torch.onnx.export(network, (example,), file, opset_version=OPSET, dynamo=False, **names)  # type: ignore[arg-type]
    return onnx.load_from_string(file.getvalue())


def _test_photo(size: Sequence[int]) -> np.ndarray:
    return render_concrete_wall(np.random.default_rng(size), size[1], size[0]).photo
