"""mmengine's Runner, with ranks on CPU and checkpoints that survive a kill."""

import os
import uuid
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from mmengine.dist import barrier, is_distributed, master_only
from mmengine.model import MMDistributedDataParallel, revert_sync_batchnorm
from mmengine.runner import Runner
from mmseg.registry import RUNNERS
from torch import nn

from mmseg_shm.configs import import_plugins, inner_datasets, type_name
from mmseg_shm.engine.bridges import loading_weights_only
from mmseg_shm.engine.console import quieten
from mmseg_shm.engine.devices import default_device
from mmseg_shm.engine.hooks import segmentor_of
from mmseg_shm.engine.work_folder import is_of_a_run, newest_checkpoint, remove_half_written, set_aside_checkpoints
from mmseg_shm.errors import InputError
from mmseg_shm.io.files import atomic_path, folder_lock

WORKERS_OUTLIVE_A_KILL = 6  # Seconds, for which a killed run's loader may still hold its folder.


@RUNNERS.register_module()
class SHMRunner(Runner):
    """Named by ``runner_type`` in a config, which ``mim train`` honours too."""

    _resume: bool

    @classmethod
    def from_cfg(cls, cfg: Config) -> Runner:
        import_plugins(cfg)
        return super().from_cfg(cfg)

    def setup_env(self, env_cfg: dict) -> None:
        if default_device() == "cuda" and env_cfg.get("tf32", True):
            torch.set_float32_matmul_precision("high")  # As torch already does for convolutions.
        # mmengine's own start-up selects a CUDA device whatever the backend.
        if self.launcher == "pytorch" and not torch.cuda.is_available() and not is_distributed():
            torch.distributed.init_process_group("gloo")
        super().setup_env(env_cfg)

    # mmengine's logger, message hub and visualizer are global by name.
    # With the usual names, a second run in a process would log into the first one's folder.
    def build_logger(self, *args: Any, **settings: Any) -> Any:
        logger = super().build_logger(*args, **{**settings, "name": self.log_dir})
        quieten(logger)
        return logger

    def build_message_hub(self, message_hub: dict | None = None) -> Any:
        return super().build_message_hub({"name": f"{self.log_dir}-{uuid.uuid4()}"})

    def build_visualizer(self, visualizer: Any = None) -> Any:
        return super().build_visualizer(visualizer and dict(visualizer, name=self.log_dir))

    def dump_config(self) -> None:
        """A Runner is built before it is known whether its folder is free, so ``train`` writes the config again."""
        if not (self.cfg.filename and Path(self.work_dir, Path(self.cfg.filename).name).exists()):
            super().dump_config()

    def train(self) -> nn.Module:
        folder = Path(self.work_dir)
        start = getattr(segmentor_of(self), "pretrained", None)
        if isinstance(start, str) and Path(start).parent.resolve() == folder.resolve() and is_of_a_run(Path(start)):
            raise InputError(f"This run would replace {start}, which it starts from. Choose another --work-dir.")
        lock = folder_lock(folder / ".lock", folder, "Choose another --work-dir.", WORKERS_OUTLIVE_A_KILL)
        with lock if self.rank == 0 else nullcontext():
            super().dump_config()
            return super().train()

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if not self.distributed or torch.cuda.is_available():
            return super().wrap_model(model_wrapper_cfg, model)
        return MMDistributedDataParallel(
            module=revert_sync_batchnorm(model),
            broadcast_buffers=False,
            find_unused_parameters=self.cfg.get("find_unused_parameters", False),
        )

    def register_hooks(self, default_hooks: dict | None = None, custom_hooks: list | None = None) -> None:
        """No config can do without our guards, whether it replaces ``custom_hooks`` or is older than they are."""
        super().register_hooks(default_hooks, custom_hooks)
        present = {type(hook).__name__ for hook in self.hooks}
        for name in ("ConsistencyHook", "ModelCardHook", "DistinctNamesHook", "ConsoleHook"):
            if name not in present:
                self.register_hook(dict(type=name))

    def build_val_loop(self, loop: Any) -> Any:
        return super().build_val_loop(_through_segmenter(loop, "ValLoop"))

    def build_test_loop(self, loop: Any) -> Any:
        return super().build_test_loop(_through_segmenter(loop, "TestLoop"))

    def _init_model_weights(self) -> None:
        # A resumed run replaces every weight, so it should not wait for a download.
        if not (self._resume and newest_checkpoint(Path(self.work_dir))):
            with loading_weights_only():
                super()._init_model_weights()

    def load_checkpoint(self, *args: Any, **kwargs: Any) -> dict:
        with loading_weights_only():
            return super().load_checkpoint(*args, **kwargs)

    def load_or_resume(self) -> None:
        """``--resume`` prefers this work folder, wherever it was when its checkpoints were written."""
        if self._resume and not self._has_loaded:
            if newest := newest_checkpoint(Path(self.work_dir)):
                self._load_from = str(newest)
            else:
                start = f"at step 0 from {self._load_from}" if self._load_from else "afresh"
                self.logger.warning(f"{self.work_dir} has no checkpoint to resume from; starting {start}.")
                self._resume = False
        super().load_or_resume()

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        if fn_name == "before_train":  # By now every rank has loaded what it needs, and the run has passed its checks.
            barrier()
            self._clear_work_folder()

    @master_only
    def _clear_work_folder(self) -> None:
        remove_half_written(Path(self.work_dir))
        if not self.iter and (folder := set_aside_checkpoints(Path(self.work_dir))):
            self.logger.warning(f"This is a new run, so the checkpoints of the last one were moved to {folder}.")

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        with atomic_path(Path(out_dir) / filename) as scratch:
            super().save_checkpoint(out_dir, scratch.name, *args, **kwargs)
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())


def _through_segmenter(loop: Any, stock_name: str) -> Any:
    if isinstance(loop, dict) and type_name(loop) in ("", stock_name):
        return {**loop, "type": f"Segmenter{stock_name}"}
    return loop


def build_runner(config: Config) -> Runner:
    config.setdefault("runner_type", "SHMRunner")
    return RUNNERS.build(config)


def use_tta(config: Config) -> None:
    """Switch a config's test to its ``tta_pipeline`` and ``tta_model``."""
    if "tta_pipeline" not in config:
        raise InputError(f"{config.filename} has no tta_pipeline. Add one, or test without --tta.")
    for dataset in inner_datasets(config.test_dataloader.dataset):
        dataset["pipeline"] = config.tta_pipeline
    config.model = dict(config.tta_model, module=config.model)
