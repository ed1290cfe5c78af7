"""Fills a model with starting weights, and refuses ones that do not fit."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
from mmengine.logging import print_log
from mmengine.registry import WEIGHT_INITIALIZERS
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from mmseg_shm.errors import InputError
from mmseg_shm.weights.checkpoints import read_checkpoint
from mmseg_shm.weights.classifier import CLASSIFIER, with_kept_classes, without_classifier
from mmseg_shm.weights.renaming import StateDict, to_mmseg
from mmseg_shm.weights.sources import local_file

# What a sound file may lack: buffers that the model derives, and the norms on a Swin's three finer
# outputs, which an ImageNet classifier does not have.
OPTIONAL_IN_BACKBONE = re.compile(r"relative_position_index$|num_batches_tracked$|^norm[0-2]\.")


def read_weights(source: str) -> StateDict:
    """The weights at a Hugging Face name, URL, file or folder, under mmseg's names."""
    path = local_file(source)
    if path.suffix == ".safetensors":
        try:
            return to_mmseg(load_file(path))
        except SafetensorError as error:
            raise InputError(f"{path} is not a whole safetensors file ({error}). Fetch it again.") from error
    if path.suffix == ".onnx":
        return _from_onnx(path)
    saved = read_checkpoint(path)
    state = saved.get("state_dict") or saved.get("model") or saved
    return to_mmseg({key: value for key, value in state.items() if isinstance(value, Tensor)})


def _from_onnx(path: Path) -> StateDict:
    """``export --half`` keeps each weight under its name."""
    import onnx

    graph = onnx.load(path, load_external_data=False).graph
    stored = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)).float() for one in graph.initializer}
    twins = (node for node in graph.node if node.op_type == "Identity" and node.input[0] in stored)
    stored |= {node.output[0]: stored[node.input[0]] for node in twins}  # Equal weights are stored once.
    weights = {name.removeprefix("model."): tensor for name, tensor in stored.items()}
    counts = (key.replace("running_var", "num_batches_tracked") for key in weights if key.endswith("running_var"))
    return weights | {key: torch.tensor(0) for key in counts}


@WEIGHT_INITIALIZERS.register_module()
class BackboneWeights:
    """Fills a backbone from whatever ``read_weights`` reads."""

    def __init__(self, source: str) -> None:
        self.source = source

    def __call__(self, backbone: nn.Module) -> None:
        _fill(backbone, "backbone", _part(read_weights(self.source), "backbone"), OPTIONAL_IN_BACKBONE, self.source)


@WEIGHT_INITIALIZERS.register_module()
class SegmentorWeights(BackboneWeights):
    """Fills the backbone, and the neck and head if the source has them. Only ``kept`` classes keep their classifier."""

    def __init__(self, source: str, kept: Sequence[int | None] | None = None) -> None:
        self.source, self.kept = source, kept

    def __call__(self, segmentor: nn.Module) -> None:
        weights, parts = read_weights(self.source), dict(segmentor.named_children())
        _fill(parts["backbone"], "backbone", _part(weights, "backbone"), OPTIONAL_IN_BACKBONE, self.source)
        if "neck" in parts and (own := _part(weights, "neck")):
            _fill(parts["neck"], "neck", own, CLASSIFIER, self.source)
        if own := _part(weights, "decode_head"):
            head = parts["decode_head"]
            own = with_kept_classes(own, head.state_dict(), self.kept) if self.kept else without_classifier(own)
            _fill(head, "head", own, CLASSIFIER, self.source)


def _part(weights: StateDict, name: str) -> StateDict:
    return {key.removeprefix(f"{name}."): tensor for key, tensor in weights.items() if key.startswith(f"{name}.")}


def _fill(module: nn.Module, part: str, weights: StateDict, optional: re.Pattern[str], source: str) -> None:
    wanted = module.state_dict()
    fitting = {key: tensor for key, tensor in weights.items() if key in wanted and tensor.shape == wanted[key].shape}
    unfilled = [key for key in wanted if key not in fitting and not optional.search(key)]
    # A deeper network of the same width would fill every weight, yet with only a part of itself.
    own_parts = tuple(f"{name}." for name, _ in module.named_children())
    surplus = [key for key in weights if key not in wanted and key.startswith(own_parts) and key.endswith("weight")]
    if unfilled or surplus:
        cause = (
            f"{len(unfilled)} of its {len(wanted)} weights would stay unfilled, such as {unfilled[0]}"
            if unfilled
            else f"it has no place for {len(surplus)} weights, such as {surplus[0]}"
        )
        raise InputError(
            f"{source} does not fit this {part}: {cause}. Set model.pretrained to weights of the same architecture."
        )
    module.load_state_dict(fitting, strict=False)
    print_log(f"Filled {len(fitting)} weights of the {part} from {source}", logger="current")
