"""Runs one or more models on a photo of any size: the scene in one view, and thin damage in native tiles."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.images import resize_labels, shrink
from mmseg_shm.inspection.rules import COMPONENT, OTHER, SPALL, Rules
from mmseg_shm.layers import DEFAULT_LAYER, DEPTH, NEAREST_PREDICTION, Layer, layers_of
from mmseg_shm.tiling import blended_pieces

TILE, OVERLAP = 1344, 128
DEFAULT_SCENE_SIDE = 1920


class ModelCard(NamedTuple):
    """What it takes to use a network, besides its weights. All of it is plain data.

    Attributes:
        scene_side: The longer side to which its tests shrink a photo, if they do.
        trained_shrunk: Whether its training did so too.
    """

    metainfo: Mapping[str, Any]
    scene_side: int | None
    trained_shrunk: bool


class Network(Protocol):
    card: ModelCard

    def scores(self, photo: np.ndarray) -> np.ndarray:
        """(channels, height, width) for a BGR photo: each layer's classes in turn, then any depth."""


def load_network(path: Path, device: str | None = None) -> Network:
    if path.suffix.lower() == ".onnx":
        from mmseg_shm.deployment.onnx_network import OnnxNetwork

        return OnnxNetwork(path, device)
    from mmseg_shm.deployment.torch_network import TorchNetwork

    return TorchNetwork(path, device)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Segmenter:
    """Call it with a BGR photo to get each of the ``layers`` at the photo's size, and any depth at its own."""

    def __init__(self, networks: Sequence[Network], rules: Rules) -> None:
        self.layers: list[Layer] = []
        self.models: list[_Model] = []
        for network in networks:
            layers = layers_of(network.card.metainfo)
            for index, layer in enumerate(layers):
                layers[index] = replace(layer, name=self._free_name(layer, len(networks), rules))
                self.layers.append(layers[index])
            self.models.append(_Model(network, layers, rules))

    def _free_name(self, layer: Layer, models: int, rules: Rules) -> str:
        if any(list(other.classes) == list(layer.classes) for other in self.layers):
            raise InputError(f"Two models predict {', '.join(layer.classes)}, so all would be found twice. Use one.")
        name = layer.name
        if name == DEFAULT_LAYER and models > 1:
            name = COMPONENT if set(rules.kinds(layer)) - {None} == {COMPONENT} else "damage"
        while name in (other.name for other in self.layers):
            name += "_"
        return name

    def __call__(self, photo: np.ndarray) -> dict[str, np.ndarray]:
        maps: dict[str, np.ndarray] = {}
        for model in self.models:
            maps = {**model(photo), **maps}  # Of several depths, the first model's counts.
        return {task: maps[task] for task in (*(layer.name for layer in self.layers), DEPTH) if task in maps}


class _Model:
    def __init__(self, network: Network, layers: Sequence[Layer], rules: Rules) -> None:
        self.network, self.card = network, network.card
        ends = np.cumsum([0, *(len(layer.classes) for layer in layers)])
        self.channels = {layer.name: slice(*ends[index : index + 2]) for index, layer in enumerate(layers)}
        # A model that learnt on shrunk photos knows large things at that size alone.
        large = {None, COMPONENT, *((SPALL, OTHER) if self.card.trained_shrunk else ())}
        self.fine = [layer.name for layer in layers if set(rules.kinds(layer)) - large]

    def __call__(self, photo: np.ndarray) -> dict[str, np.ndarray]:
        size, side = photo.shape[:2], self.card.scene_side or DEFAULT_SCENE_SIDE
        tiled = self.fine if max(size) > side else []
        maps = dict(self._native(photo, tiled)) if tiled else {}
        whole, has_depth = [name for name in self.channels if name not in tiled], self.card.metainfo.get("depth")
        if whole or has_depth:
            scores = self.network.scores(shrink(photo, side))
            maps |= {name: resize_labels(winners(scores[self.channels[name]]), size) for name in whole}
            maps |= {DEPTH: np.maximum(scores[-1], NEAREST_PREDICTION)} if has_depth else {}
        return maps

    def _native(self, photo: np.ndarray, names: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
        maps = {name: np.empty(photo.shape[:2], np.uint8) for name in names}
        pieces = blended_pieces(lambda at: self.network.scores(photo[at]), photo.shape[:2], (TILE,) * 2, (OVERLAP,) * 2)
        for window, scores in pieces:
            for name, classes in maps.items():
                classes[window] = winners(scores[self.channels[name]])
        yield from maps.items()


def winners(scores: np.ndarray) -> np.ndarray:
    """``argmax`` over the first axis, for which NumPy would copy and transpose all scores."""
    best, classes = scores[0].copy(), np.zeros(scores.shape[1:], np.uint8)
    for index in range(1, len(scores)):
        cv2.copyTo(np.full_like(classes, index), (scores[index] > best).view(np.uint8), classes)
        np.maximum(best, scores[index], out=best)
    return classes
