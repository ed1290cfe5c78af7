"""Training loops that resume at once, end as an unbroken run would, and save before they are terminated."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import torch
from mmengine.dist import broadcast
from mmengine.runner import EpochBasedTrainLoop, IterBasedTrainLoop
from mmseg.registry import LOOPS
from torch.utils.data import DataLoader

from mmseg_shm.engine.batches import derived_seed, seeded_batches
from mmseg_shm.engine.hooks import segmentor_of
from mmseg_shm.engine.termination import Terminated, Termination


class _SeededSteps:
    """What both loops do within and around a step."""

    runner: Any
    dataloader: DataLoader
    _iter: int
    _epoch: int
    val_begin: int
    val_interval: int
    accumulate = 1

    @contextmanager
    def _training(self, first_batch: int) -> Iterator[None]:
        runner, sampler = self.runner, self.dataloader.sampler
        if hasattr(sampler, "seed"):  # A config may leave the sampler's seed to chance.
            sampler.seed = runner.message_hub.get_info("sampler_seed", sampler.seed)
            runner.message_hub.update_info("sampler_seed", sampler.seed)
        self.termination = Termination()
        runner.call_hook("before_train")
        prepare = getattr(getattr(segmentor_of(runner), "decode_head", None), "prepare_sample", None)
        batches = seeded_batches(self.dataloader, runner.seed, first_batch, prepare)
        with batches as self.batches, self.termination.listening():
            try:
                yield
            except Terminated:
                name = f"iter_{self._iter}.pth"
                if isinstance(self, EpochBasedTrainLoop):
                    name = f"epoch_{self._epoch}_{name}"
                runner.save_checkpoint(runner.work_dir, name, meta=dict(epoch=self._epoch, iter=self._iter))
                self.termination.wait_for_all_ranks()
                runner.logger.warning(f"Terminated. Saved {name}; continue with --resume.")
                raise
        runner.call_hook("after_train")

    def _step(self, batch_index: int) -> None:
        runner, batches = self.runner, list(islice(self.batches, self.accumulate))
        torch.manual_seed(derived_seed(runner.seed, self._iter, 0))  # For dropout.
        if not runner.model.training:
            runner.model.train()
        runner.call_hook("before_train_iter", batch_idx=batch_index, data_batch=batches[0])
        steps = [runner.model.train_step(batch, optim_wrapper=runner.optim_wrapper) for batch in batches]
        names = list(steps[0])
        # One transfer to the host, where the logger would make one for each loss.
        means = torch.stack([step[name].detach() for step in steps for name in names]).view(len(steps), -1).mean(0)
        losses = dict(zip(names, means.cpu(), strict=True))
        runner.call_hook("after_train_iter", batch_idx=batch_index, data_batch=batches[0], outputs=losses)
        self._iter += 1
        self.termination.stop_if_any_rank_must()

    def _validate_if_due(self, done: int, total: int) -> None:
        if self.runner.val_loop and done >= self.val_begin and (done % self.val_interval == 0 or done == total):
            for buffer in self.runner.model.buffers():  # Every rank scores the model that the first one saves.
                if buffer.is_floating_point():
                    broadcast(buffer)
            with self.termination.interruptible():
                self.runner.val_loop.run()


@LOOPS.register_module()
class StepTrainLoop(_SeededSteps, IterBasedTrainLoop):
    """An iteration is a step of the optimiser, so accumulating gradients does not stretch the schedule.

    Args:
        accumulate: Batches in a step. One GPU with 8 follows the recipe of eight GPUs with 1.
    """

    def __init__(self, runner: Any, dataloader: Any, max_iters: int, accumulate: int = 1, **loop_options: Any) -> None:
        loader = runner.build_dataloader(dataloader, runner.seed, runner._randomness_cfg.get("diff_rank_seed", False))
        # mmengine would start a loader's workers at its first sample, so it gets a loader without workers.
        super().__init__(runner, DataLoader(loader.dataset), max_iters, **loop_options)
        self.dataloader, self.accumulate = loader, accumulate

    def run(self) -> Any:
        if self.accumulate > 1:
            wrapper = self.runner.optim_wrapper
            wrapper._accumulative_counts = self.accumulate
            wrapper.initialize_count_status(
                self.runner.model, self.iter * self.accumulate, self.max_iters * self.accumulate
            )
        with self._training(self.iter * self.accumulate):
            self.runner.call_hook("before_train_epoch")
            self.runner.model.train()
            while self.iter < self.max_iters and not self.stop_training:
                self._step(self.iter)
                self._decide_current_val_interval()
                self._validate_if_due(self.iter, self.max_iters)
            self.runner.call_hook("after_train_epoch")
        return self.runner.model


@LOOPS.register_module()
class EpochTrainLoop(_SeededSteps, EpochBasedTrainLoop):
    """Also resumes in the middle of an epoch."""

    def run(self) -> Any:
        length = len(self.dataloader)
        done = self.iter - self.epoch * length
        if not 0 <= done <= length:  # The batch size has changed since the checkpoint.
            done = 0
        with self._training(self.epoch * length + done):
            while self.epoch < self.max_epochs and not self.stop_training:
                self.runner.call_hook("before_train_epoch")
                self.runner.model.train()
                for index in range(done, length):
                    self._step(index)
                self.runner.call_hook("after_train_epoch")
                self._epoch, done = self.epoch + 1, 0
                self._decide_current_val_interval()
                self._validate_if_due(self.epoch, self.max_epochs)
        return self.runner.model
