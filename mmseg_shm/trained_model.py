"""A model rebuilt from its checkpoint alone, which carries its config and classes."""

from pathlib import Path

import numpy as np
import torch
from mmengine import ConfigDict, init_default_scope
from mmengine.dataset import Compose, pseudo_collate
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmseg.registry import MODELS

import mmseg_shm.plugin  # noqa: F401
from mmseg_shm.engine.checkpoints import read_checkpoint
from mmseg_shm.engine.stored_config import parse_stored_config
from mmseg_shm.errors import InputError
from mmseg_shm.layers import layers_of
from mmseg_shm.samples import predictions

RESIZING_STEPS = ("ShrinkPhoto", "Resize", "ResizeShortestEdge", "ResizeToMultiple")


class TrainedModel:
    """Call it with a BGR photo to get each layer's class indices, and depth in metres, by task name."""

    def __init__(self, checkpoint: Path, device: str | None = None) -> None:
        saved = read_checkpoint(checkpoint)
        meta = saved.get("meta", {})
        if not {"cfg", "dataset_meta"} <= meta.keys() or "classes" not in meta["dataset_meta"]:
            raise InputError(f"{checkpoint} holds no config and classes. Use a checkpoint that training saved.")
        config = ConfigDict(parse_stored_config(meta["cfg"], checkpoint))
        self.metainfo = meta["dataset_meta"]
        self.layers = layers_of(self.metainfo)
        init_default_scope("mmseg")
        try:
            self.model = revert_sync_batchnorm(MODELS.build(config.model)).eval()
            self.model.load_state_dict(saved["state_dict"])
        except (AttributeError, KeyError, RuntimeError, TypeError) as error:
            raise InputError(
                f"The model in {checkpoint} cannot be rebuilt: {str(error).splitlines()[0]} "
                "Use a checkpoint that this plugin trained."
            ) from error
        self.model.to(_device(device))
        resizing = [step for step in _test_pipeline(config) if step["type"] in RESIZING_STEPS]
        self.pipeline = Compose([dict(type="LoadImageFromNDArray"), *resizing, dict(type="PackSegInputs")])

    @torch.inference_mode()
    def __call__(self, photo: np.ndarray) -> dict[str, np.ndarray]:
        (sample,) = self.model.test_step(pseudo_collate([self.pipeline({"img": photo})]))
        return predictions(sample, self.metainfo)


def _test_pipeline(config: ConfigDict) -> list[dict]:
    loader = config.get("test_dataloader") or {}
    return list(loader.get("dataset", {}).get("pipeline") or config.get("test_pipeline", []))


def _device(name: str | None) -> torch.device:
    try:
        return torch.empty(0, device=name or get_device()).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"The device {name} is not available. Leave out --device, or use cpu.") from error
