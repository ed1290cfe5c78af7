"""Writes a checkpoint as one ONNX file for photos of any size, or as a checkpoint with nothing but its weights."""

import io
import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from mmseg.models.utils import Upsample
from torch import nn

from mmseg_shm.errors import InputError
from mmseg_shm.inference.card import View
from mmseg_shm.inference.onnx_network import CARD_KEY, INPUT, OUTPUT, open_onnx
from mmseg_shm.inference.segmenter import Segmenter
from mmseg_shm.inference.torch_network import PhotoToScores, TorchNetwork
from mmseg_shm.io.files import atomic_path
from mmseg_shm.layers import DEPTH
from mmseg_shm.synthetic.concrete_wall import render_concrete_wall
from mmseg_shm.weights.checkpoints import write_checkpoint

OPSET = 17
TRACED_SIZE = (300, 470)
LEAST_HALVED = 1000  # Numbers in a weight.
# Of the scores' range. Other sizes than the traced one show whether anything in the graph is fixed to it.
TOLERANCE, CHECKED_SIZES = 5e-3, ((250, 333), (520, 288), (40, 60))


def export_slim(segmenter: Segmenter, out: Path) -> None:
    network = _torch_network(segmenter)
    write_checkpoint(out, {"meta": network.meta, "state_dict": network.graph.model.state_dict()})


def export_onnx(segmenter: Segmenter, out: Path, half: bool = False) -> float:
    """Returns the largest difference from torch's scores, relative to their range. Past TOLERANCE, nothing is kept."""
    expected = _answers(segmenter)
    graph = _trace(_torch_network(segmenter).graph, fold=not half)
    if half:
        _store_weights_in_float16(graph.graph)
    onnx.helper.set_model_props(graph, {CARD_KEY: json.dumps(segmenter.card.plain())})
    refusal = f"so {out} was not written. This model works at one size alone when traced; use its checkpoint."
    with atomic_path(out) as scratch:
        onnx.save(graph, scratch)
        try:
            pairs = zip(_answers(open_onnx(scratch, "cpu")[0]), expected, strict=True)
            difference = np.max([np.abs(actual - wanted).max() / np.ptp(wanted) for actual, wanted in pairs])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"The exported graph does not run at other sizes, {refusal}") from error
        if not difference <= TOLERANCE:
            raise InputError(f"The exported graph differs from torch by {difference:.1%}, {refusal}")
    return float(difference)


def _torch_network(segmenter: Segmenter) -> TorchNetwork:
    if not isinstance(segmenter.network, TorchNetwork):
        raise InputError("An ONNX file cannot be exported again. Give the checkpoint that it was made from.")
    return segmenter.network


def _answers(segmenter: Segmenter) -> list[np.ndarray]:
    """All channels for each of the CHECKED_SIZES, at which the network must see the photo."""
    card = replace(segmenter.card, views=dict.fromkeys(segmenter.card.tasks, View()))
    answers = []
    for size in CHECKED_SIZES:
        found = Segmenter(card, segmenter.network)(_test_photo(size), keep_scores=True)
        depth = [found.maps[DEPTH][None]] if card.depth else []
        answers.append(np.concatenate([*found.scores.values(), *depth]))
    return answers


def _trace(graph: PhotoToScores, fold: bool) -> onnx.ModelProto:
    graph.eval().model.traces_any_size = True
    for parent in list(graph.modules()):
        for name, module in parent.named_children():
            if isinstance(module, Upsample) and module.scale_factor:  # mmseg's own fixes its output size.
                setattr(parent, name, nn.Upsample(None, module.scale_factor, module.mode, module.align_corners))
    file, free = io.BytesIO(), {INPUT: {0: "height", 1: "width"}, OUTPUT: {1: "height", 2: "width"}}
    example = torch.from_numpy(_test_photo(TRACED_SIZE))
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # The check against torch says more than the tracer's doubts.
        names = dict(input_names=[INPUT], output_names=[OUTPUT], dynamic_axes=free, do_constant_folding=fold)
        torch.onnx.export(graph, (example,), file, opset_version=OPSET, dynamo=False, **names)  # type: ignore[arg-type]
    return onnx.load_from_string(file.getvalue())


def _store_weights_in_float16(graph: onnx.GraphProto) -> None:
    """ONNX Runtime widens them once, when it loads the file."""
    widened = set()
    for weight in graph.initializer:
        values = onnx.numpy_helper.to_array(weight)
        if values.dtype == np.float32 and values.ndim > 1 and values.size > LEAST_HALVED:
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), weight.name))
            widened.add(weight.name)
    for node in graph.node:
        node.input[:] = [f"{name}.float32" if name in widened else name for name in node.input]
    for name in sorted(widened):
        graph.node.insert(0, onnx.helper.make_node("Cast", [name], [f"{name}.float32"], to=onnx.TensorProto.FLOAT))


def _test_photo(size: Sequence[int]) -> np.ndarray:
    return render_concrete_wall(np.random.default_rng(size), size[1], size[0]).photo
