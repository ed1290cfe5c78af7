"""A network rebuilt from its checkpoint alone, which carries its config and classes."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import ConfigDict, DefaultScope
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmseg.registry import MODELS
from torch import Tensor, nn

import mmseg_shm.engine.bridges
import mmseg_shm.models  # noqa: F401
from mmseg_shm.engine.checkpoints import read_checkpoint
from mmseg_shm.engine.stored_config import parse_stored_config
from mmseg_shm.errors import InputError
from mmseg_shm.inspection.segmenting import ModelCard
from mmseg_shm.layers import layers_of, to_metainfo
from mmseg_shm.models.segmentor import scores_of


class TorchNetwork(nn.Module):
    """Any mmseg segmentor, from (height, width, 3) 8-bit RGB to (channels, height, width) scores."""

    def __init__(self, checkpoint: Path, device: str | None = None) -> None:
        super().__init__()
        saved = read_checkpoint(checkpoint)
        meta = saved.get("meta", {})
        if not {"cfg", "dataset_meta"} <= meta.keys() or "classes" not in meta["dataset_meta"]:
            raise InputError(f"{checkpoint} holds no config and classes. Use a checkpoint that training saved.")
        config = ConfigDict(parse_stored_config(meta["cfg"], checkpoint))
        self.stored = {"meta": {key: meta[key] for key in ("cfg", "dataset_meta")}}
        self.card = ModelCard(
            to_metainfo(layers_of(meta["dataset_meta"]), bool(meta["dataset_meta"].get("depth"))),
            scene_side=next(_shrunk_sides(config.get("test_dataloader")), None),
            trained_shrunk=any(_shrunk_sides(config.get("train_dataloader"))),
        )
        try:
            with DefaultScope.overwrite_default_scope("mmseg"):
                self.model = revert_sync_batchnorm(MODELS.build(config.model))
            self.model.load_state_dict(saved["state_dict"])
        except (AttributeError, KeyError, RuntimeError, TypeError) as error:
            raise InputError(
                f"The model in {checkpoint} cannot be rebuilt: {str(error).splitlines()[0]} "
                "Use a checkpoint that this plugin trained."
            ) from error
        self.device = _device(device)
        self.model.to(self.device)
        self.eval()

    def forward(self, photo: Tensor) -> Tensor:
        preprocessor = self.model.data_preprocessor
        inputs = photo[None].permute(0, 3, 1, 2).float()
        if not getattr(preprocessor, "channel_conversion", False):
            inputs = inputs.flip(1)
        if hasattr(preprocessor, "mean"):
            inputs = (inputs - preprocessor.mean) / preprocessor.std
        return scores_of(self.model, inputs)[0]

    @torch.inference_mode()
    def scores(self, photo: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(photo[..., ::-1].copy()).to(self.device)).cpu().numpy()


def _shrunk_sides(settings: Any) -> Iterator[int]:
    """The longer side of each resizing step, at any depth of a data loader's settings."""
    if isinstance(settings, Mapping) and settings.get("type") == "ShrinkPhoto":
        yield settings["longest_side"]
    elif isinstance(settings, Mapping) and settings.get("type") == "Resize" and settings.get("scale"):
        yield int(np.max(settings["scale"]))
    elif isinstance(settings, Mapping | list | tuple):
        for inner in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _shrunk_sides(inner)


def _device(name: str | None) -> torch.device:
    try:
        return torch.empty(0, device=name or get_device()).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"The device {name} is not available. Leave out --device, or use cpu.") from error
