"""Training batches that depend on the run's seed and their number alone, so a run can resume anywhere."""

import random
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np
import torch
from mmengine.dataset import InfiniteSampler
from mmengine.dist import get_rank
from mmengine.structures import PixelData
from torch.utils.data import DataLoader, Dataset
from torch.utils.data._utils.pin_memory import pin_memory


def derived_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence([get_rank(), *numbers]).generate_state(1)[0])


class _SeededSamples(Dataset):
    def __init__(self, dataset: Any, prepare: Callable[[Any], None] | None) -> None:
        self.dataset, self.prepare = dataset, prepare

    def __getitem__(self, request: tuple[int, int]) -> Any:
        index, seed = request
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        packed = self.dataset[index]
        if self.prepare:
            self.prepare(packed["data_samples"])
        return packed


class _Pinnable:
    """A batch whose labels are pinned too. torch does not look inside mmengine's data samples."""

    def __init__(self, collate: Callable[[list], dict], samples: list) -> None:
        self.batch = collate(samples)

    def pin_memory(self) -> dict:
        for sample in self.batch["data_samples"]:
            for _, values in sample.items():
                if isinstance(values, PixelData):
                    values.data = values.data.pin_memory()
        return pin_memory(self.batch)


def _requests(loader: DataLoader, seed: int, start: int) -> Iterator[list[tuple[int, int]]]:
    """Each batch's (index, seed) pairs, without end. Skipped batches cost their indices and nothing more."""
    batches: Any = loader.batch_sampler
    sampler = getattr(batches, "sampler", batches)
    first_epoch, skipped = (0, start) if isinstance(sampler, InfiniteSampler) else divmod(start, len(batches))
    numbers = count(start)
    for epoch in count(first_epoch):
        if hasattr(sampler, "set_epoch"):
            sampler.set_epoch(epoch)
        for indices, number in zip(islice(batches, skipped, None), numbers, strict=False):
            yield [(index, derived_seed(seed, number, place)) for place, index in enumerate(indices, 1)]
        skipped = 0


def _start_worker(start: Callable[[int], None] | None, worker: int) -> None:
    # Slurm signals every process of a job, and the step that is under way still needs its workers.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if start:
        start(worker)


@contextmanager
def seeded_batches(
    loader: DataLoader, seed: int, start: int, prepare: Callable[[Any], None] | None = None
) -> Iterator[Iterator[Any]]:
    """``loader``'s batches from number ``start`` on, across all epochs, with one set of workers.

    Args:
        prepare: Adds to each data sample what the model would otherwise work out during the step.
    """
    shared = ("num_workers", "timeout", "prefetch_factor", "multiprocessing_context")
    is_pinned = torch.cuda.is_available()
    batches = iter(
        DataLoader(
            _SeededSamples(loader.dataset, prepare),
            batch_sampler=_requests(loader, seed, start),
            worker_init_fn=partial(_start_worker, loader.worker_init_fn),
            collate_fn=partial(_Pinnable, loader.collate_fn) if is_pinned else loader.collate_fn,
            pin_memory=is_pinned,
            **{setting: getattr(loader, setting) for setting in shared},
        )
    )
    try:
        yield batches
    finally:
        if loader.num_workers:  # At exit, Python would send the workers SIGTERM, which they ignore, and wait for ever.
            batches._shutdown_workers()  # type: ignore[attr-defined]
