"""Any mmseg segmentor as a network for the Segmenter, and one rebuilt from its checkpoint alone."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import ConfigDict, DefaultScope
from mmengine.model import revert_sync_batchnorm
from mmseg.registry import MODELS
from torch import Tensor, nn

import mmseg_shm.engine.bridges  # noqa: F401
from mmseg_shm.engine.devices import has_bfloat16, named_device
from mmseg_shm.errors import InputError
from mmseg_shm.inference.card import ModelCard
from mmseg_shm.inference.deriving import derive_card
from mmseg_shm.inference.segmenter import Segmenter
from mmseg_shm.models.segmentor import MultiTaskSegmentor, scores_of
from mmseg_shm.synthetic.concrete_wall import render_concrete_wall
from mmseg_shm.weights.checkpoints import read_checkpoint
from mmseg_shm.weights.stored_config import parse_stored_config

# A model keeps float32 if, on a rendered wall, bfloat16 changes more of any class than this share plus these pixels.
CHANGED_SHARE, CHANGED_PIXELS, PROBE_SIDE = 0.02, 20, 224


class PhotoToScores(nn.Module):
    """From (height, width, 3) RGB to (channels, height, width) scores: the graph that is exported."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model: Any = model

    def forward(self, photo: Tensor) -> Tensor:
        preprocessor = self.model.data_preprocessor
        inputs = photo[None].permute(0, 3, 1, 2).float()
        if not getattr(preprocessor, "channel_conversion", False):
            inputs = inputs.flip(1)
        if hasattr(preprocessor, "mean"):
            inputs = (inputs - preprocessor.mean) / preprocessor.std
        return scores_of(self.model, inputs)[0]


class TorchNetwork:
    """``meta`` is what a checkpoint of the model must hold besides the weights."""

    def __init__(self, model: Any, meta: dict[str, Any] | None = None) -> None:
        self.graph, self.meta, self.is_half = PhotoToScores(model), meta or {}, False

    def use_bfloat16_where_safe(self) -> None:
        """Its three digits would turn depth into stairs, and only our own heads are known to keep their scores."""
        model = self.graph.model
        is_faster = self.device.type == "cpu" and has_bfloat16("cpu")
        if is_faster and isinstance(model, MultiTaskSegmentor) and not model.decode_head.depth:
            photo = render_concrete_wall(np.random.default_rng(0), PROBE_SIDE, PROBE_SIDE).photo
            exact, self.is_half = self._masks(photo), True
            changed = (self._masks(photo) != exact).sum((1, 2))
            self.is_half = bool((changed <= CHANGED_SHARE * exact.sum((1, 2)) + CHANGED_PIXELS).all())

    def _masks(self, photo: np.ndarray) -> Tensor:
        """(classes, height, width): where each class wins within its layer."""
        layers = torch.as_tensor(self(photo)).split(list(self.graph.model.decode_head.layers.values()))
        return torch.cat([scores == scores.amax(0) for scores in layers])

    @property
    def device(self) -> torch.device:
        return next(self.graph.parameters()).device

    @torch.no_grad()
    def __call__(self, photo: np.ndarray) -> Any:
        """A tensor on a GPU, where classes are found faster than scores are fetched, and otherwise an array."""
        with torch.autocast(self.device.type, torch.bfloat16) if self.is_half else nullcontext():
            scores = self.graph(torch.tensor(np.ascontiguousarray(photo), device=self.device).flip(2)).float()
        return scores.numpy() if scores.is_cpu else scores

    def convert(self, values: np.ndarray) -> Any:
        """To the kind of thing that a call returns."""
        return values if self.device.type == "cpu" else torch.tensor(values, device=self.device)


def open_checkpoint(path: Path, device: str | None = None, float32: bool = True) -> tuple[Segmenter, bool]:
    """Also returns whether the card had to be derived."""
    saved = read_checkpoint(path)
    meta = saved.get("meta", {})
    if not {"cfg", "dataset_meta"} <= meta.keys() or "classes" not in meta["dataset_meta"]:
        raise InputError(f"{path} holds no config and classes. Use a checkpoint that training saved.")
    config = ConfigDict(parse_stored_config(meta["cfg"], path))
    try:
        with DefaultScope.overwrite_default_scope("mmseg"):
            model = revert_sync_batchnorm(MODELS.build(config.model))
        model.load_state_dict(saved["state_dict"])
    except (AttributeError, KeyError, RuntimeError, TypeError) as error:
        raise InputError(
            f"The model in {path} cannot be rebuilt: {str(error).splitlines()[0]} "
            "Use a checkpoint that this plugin trained."
        ) from error
    if "card" in meta:
        card = ModelCard.from_plain(meta["card"], path)
    else:
        card = derive_card(config, meta["dataset_meta"], config.get("test_dataloader") or config.get("val_dataloader"))
    kept = {"cfg": meta["cfg"], "dataset_meta": meta["dataset_meta"], "card": card.plain()}
    network = TorchNetwork(model.to(named_device(device)).eval(), kept)
    if not float32:
        network.use_bfloat16_where_safe()
    return Segmenter(card, network), "card" not in meta
