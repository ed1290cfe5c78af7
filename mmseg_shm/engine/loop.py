"""A training loop whose iterations are optimiser steps, however many batches each takes."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

import torch
from mmengine.dataset import InfiniteSampler
from mmengine.runner import IterBasedTrainLoop
from mmengine.runner.loops import _InfiniteDataloaderIterator
from mmseg.registry import LOOPS


@LOOPS.register_module()
class StepTrainLoop(IterBasedTrainLoop):
    """Resumes at once, in the same sample order, and accumulates gradients without stretching the schedule.

    Args:
        accumulate: Batches in a step. One GPU with 8 follows the recipe of eight GPUs with 1.
    """

    def __init__(self, runner: Any, dataloader: Any, max_iters: int, accumulate: int = 1, **loop_options: Any) -> None:
        super().__init__(runner, dataloader, max_iters, **loop_options)
        self.accumulate = accumulate
        self.batches: Iterator[Any] = self.dataloader_iterator

    def run(self) -> Any:
        if self.accumulate > 1:
            wrapper = self.runner.optim_wrapper
            wrapper._accumulative_counts = self.accumulate
            wrapper.initialize_count_status(
                self.runner.model, self.iter * self.accumulate, self.max_iters * self.accumulate
            )
        sampler = self.dataloader.sampler
        if self.iter and isinstance(sampler, InfiniteSampler):
            # mmengine would load every batch that it skips. Skip their indices, and give it blanks to discard.
            seen = self.iter * self.accumulate * self.dataloader.batch_size
            sampler.seed = self.runner.message_hub.get_info("sampler_seed", sampler.seed)
            sampler.indices = islice(sampler._indices_of_rank(), seen, None)
            self.batches = _InfiniteDataloaderIterator(self.dataloader)
            self.dataloader_iterator = chain(repeat(None, self.iter), self.batches)
        self.runner.message_hub.update_info("sampler_seed", getattr(sampler, "seed", None))
        return super().run()

    def run_iter(self, data_batch: Any) -> None:
        self.runner.call_hook("before_train_iter", batch_idx=self.iter, data_batch=data_batch)
        batches = chain([data_batch], islice(self.batches, self.accumulate - 1))
        steps = [self.runner.model.train_step(batch, optim_wrapper=self.runner.optim_wrapper) for batch in batches]
        losses = {name: torch.stack([step[name].detach() for step in steps]).mean() for name in steps[0]}
        self.runner.call_hook("after_train_iter", batch_idx=self.iter, data_batch=data_batch, outputs=losses)
        self._iter += 1
