"""What a run shows on the console. The log in its work folder has everything."""

import logging
import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any

import mmengine
import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook, LoggerHook
from mmengine.runner import Runner
from mmseg.registry import HOOKS
from tqdm import tqdm

from mmseg_shm.engine.work_folder import newest_checkpoint
from mmseg_shm.io.progress import usable_cores

MMENGINE = str(Path(mmengine.__file__).parent)
# mmengine says these of its own code and of settings that are right.
IDLE_WARNINGS = ("will be deprecated in future", "The prefix is not set", "has no metainfo", "Failed to add")
SUMMARY_SCORES = ("mIoU", "mIoU.layers", "RMSE", "mDice", "mFscore")
SMOOTHED_STEPS = 20


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text, is_warning = record.getMessage(), record.levelno >= logging.WARNING
        if record.pathname.startswith(MMENGINE) and (not is_warning or any(idle in text for idle in IDLE_WARNINGS)):
            return
        tqdm.write(f"{record.levelname.lower()}: {text}" if is_warning else text)
        sys.stdout.flush()


def quieten(logger: logging.Logger) -> None:
    """Leaves a logger alone whose config asks for ``log_level="DEBUG"``."""
    for handler in list(logger.handlers):
        if type(handler) is logging.StreamHandler and handler.level > logging.DEBUG:
            logger.removeHandler(handler)
            logger.addHandler(_Console(handler.level))


@HOOKS.register_module()
class ConsoleHook(Hook):
    """A progress bar on a terminal, and otherwise a line whenever the log gets one."""

    priority = "LOWEST"
    bar: tqdm | None = None

    @master_only
    def before_train(self, runner: Runner) -> None:
        photos = f"{len(runner.train_dataloader.dataset)} samples"
        if runner.val_loop:
            photos += f", and validating on {len(runner.val_dataloader.dataset)}"
        device = next(runner.model.parameters()).device
        name = (
            torch.cuda.get_device_name(device) if device.type == "cuda" else f"{usable_cores()} cores of the {device}"
        )
        ranks = f", with {runner.world_size} ranks" if runner.distributed else ""
        runner.logger.info(f"Training on {photos}. Device: {name}{ranks}. The full log is in {runner.log_dir}")
        if runner.iter:
            runner.logger.info(f"Resuming after step {runner.iter}.")
        self.first_step, self.started = runner.iter, time.monotonic()
        self.interval = next((hook.interval for hook in runner.hooks if isinstance(hook, LoggerHook)), 50)
        if sys.stderr.isatty() and "SLURM_JOB_ID" not in os.environ:
            self.bar = tqdm(desc="Training", initial=runner.iter, total=runner.max_iters, unit="step", smoothing=0.05)

    @master_only
    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        losses, step = runner.message_hub.log_scalars.get("train/loss"), runner.iter + 1
        loss = f"loss {losses.mean(SMOOTHED_STEPS):.3f}" if losses else ""
        if self.bar:
            self.bar.set_postfix_str(loss, refresh=False)
            self.bar.update()
        elif step % self.interval == 0:
            left = (time.monotonic() - self.started) / (step - self.first_step) * (runner.max_iters - step)
            print(f"Step {step} of {runner.max_iters}: {loss}, {tqdm.format_interval(left)} left", flush=True)

    @master_only
    def after_val_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        runner.logger.info(f"After step {runner.iter}: {_summary(metrics)}")

    @master_only
    def after_test_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        if summary := _summary(metrics):
            runner.logger.info(f"{summary}. All scores are in {runner.log_dir}")

    @master_only
    def after_train(self, runner: Runner) -> None:
        if self.bar:
            self.bar.close()
        if runner.train_loop.stop_training:
            runner.logger.info(f"Stopped early, after step {runner.iter}.")
        best = runner.message_hub.runtime_info.get("best_ckpt")
        if path := best or newest_checkpoint(Path(runner.work_dir)):
            path = os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else str(path)
            runner.logger.info(f"The {'best' if best else 'last'} checkpoint is {path}")
            runner.logger.info(f"Next: mmseg-shm inspect PHOTOS --model {shlex.quote(path)} --out results")


def _summary(metrics: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.2f}" for name, value in metrics.items() if name.endswith(SUMMARY_SCORES))
