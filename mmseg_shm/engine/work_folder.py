"""The checkpoints in a work folder: which is the newest, and how none is lost."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.fileio import LocalBackend
from mmengine.hooks import CheckpointHook
from mmseg.registry import HOOKS

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import is_scratch
from mmseg_shm.weights.checkpoints import is_whole

NUMBERED_CHECKPOINT = re.compile(r"(?:epoch_(\d+))?_?(?:iter_(\d+))?\.pth")
# Parts of the names of scores, for ``save_best``.
HIGHER_IS_BETTER = ("IoU", "Acc", "F1", "Dice", "Fscore", "precision", "recall", "d1")
LOWER_IS_BETTER = ("loss", "RMSE", "AbsRel")


def newest_checkpoint(work_dir: Path) -> Path | None:
    """The whole checkpoint that is furthest on."""
    found = [
        ([int(number or 0) for number in name.groups()], path)
        for path in work_dir.glob("*.pth")
        if (name := NUMBERED_CHECKPOINT.fullmatch(path.name))
    ]
    return next((path for _, path in sorted(found, reverse=True) if is_whole(path)), None)


def is_of_a_run(checkpoint: Path) -> bool:
    """It has a name that training gives."""
    return bool(NUMBERED_CHECKPOINT.fullmatch(checkpoint.name)) or checkpoint.name.startswith("best_")


def remove_half_written(work_dir: Path) -> None:
    for path in filter(is_scratch, work_dir.glob("*.pth")):
        path.unlink(missing_ok=True)


def set_aside_checkpoints(work_dir: Path) -> Path | None:
    """Move what an earlier run saved into a new ``earlier_run_<n>``, where it is neither overwritten nor resumed."""
    saved = list(filter(is_of_a_run, work_dir.glob("*.pth")))
    if not saved:
        return None
    number = 1
    while (folder := work_dir / f"earlier_run_{number}").exists():
        number += 1
    folder.mkdir()
    for path in saved:
        path.rename(folder / path.name)
    (work_dir / "last_checkpoint").unlink(missing_ok=True)
    return folder


class _PutsOffRemoval(LocalBackend):
    def __init__(self) -> None:
        self.outdated: list[Path] = []

    def remove(self, filepath: str) -> None:
        self.outdated.append(Path(filepath))


@HOOKS.register_module()
class SafeCheckpointHook(CheckpointHook):
    """mmengine's hook deletes an outdated checkpoint before it saves the next, and in whichever folder it was."""

    file_backend: Any
    saved_meta: dict | None = None

    def __init__(self, greater_keys: Sequence[str] = (), less_keys: Sequence[str] = (), **settings: Any) -> None:
        greater, less = [*greater_keys, *HIGHER_IS_BETTER], [*less_keys, *LOWER_IS_BETTER]
        try:
            super().__init__(greater_keys=greater, less_keys=less, **settings)
        except ValueError as error:
            raise InputError(f"default_hooks.checkpoint cannot be used: {error}") from error

    def before_train(self, runner: Any) -> None:
        super().before_train(runner)
        if isinstance(self.file_backend, LocalBackend):
            self.file_backend = _PutsOffRemoval()

    def after_val_epoch(self, runner: Any, metrics: dict) -> None:
        """A step is saved before its validation, which may fail, and again after it, with the scores on its card."""
        super().after_val_epoch(runner, metrics)
        if self.saved_meta and self.saved_meta["iter"] == runner.iter:
            self._save_finished_step(runner)

    def after_train(self, runner: Any) -> None:
        """A run that stops early has a last step too."""
        if self.save_last and runner.train_loop.stop_training:
            self._save_finished_step(runner)
        super().after_train(runner)

    def _save_finished_step(self, runner: Any) -> None:
        step = runner.epoch if self.by_epoch else runner.iter
        self._save_checkpoint_with_step(runner, step, dict(epoch=runner.epoch, iter=runner.iter))

    def _save_checkpoint_with_step(self, runner: Any, step: int, meta: dict) -> None:
        self.saved_meta = meta
        super()._save_checkpoint_with_step(runner, step, meta)
        self._remove_outdated()

    def _save_best_checkpoint(self, runner: Any, metrics: dict) -> None:
        super()._save_best_checkpoint(runner, metrics)
        self._remove_outdated()

    def _remove_outdated(self) -> None:
        outdated = getattr(self.file_backend, "outdated", [])
        while outdated:
            Path(self.out_dir, outdated.pop().name).unlink(missing_ok=True)
