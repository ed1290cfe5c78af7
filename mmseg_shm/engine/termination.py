"""SIGTERM, with which Slurm ends a job, as a request to stop where the state of training is whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.dist import is_distributed


class Terminated(SystemExit):
    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


class Termination:
    def __init__(self) -> None:
        self.requested = self.at_once = False
        # A vote on the CPU does not wait for the GPU.
        self.group: Any = torch.distributed.new_group(backend="gloo") if is_distributed() else None

    @contextmanager
    def listening(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGTERM, self._on_signal)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, before)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For long work that changes no state, such as validation."""
        self.at_once = True
        try:
            if self.requested:
                raise Terminated
            yield
        finally:
            self.at_once = False

    def stop_if_any_rank_must(self) -> None:
        vote = torch.tensor([int(self.requested)])
        if self.group:
            torch.distributed.all_reduce(vote, group=self.group)
        if vote:
            raise Terminated

    def wait_for_all_ranks(self) -> None:
        """A launcher kills every rank once one has ended, also the one that is still saving."""
        if self.group:
            torch.distributed.barrier(self.group)

    def _on_signal(self, *_: object) -> None:
        self.requested = True
        if self.at_once:
            self.at_once = False
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Torch would raise for each worker that the signal killed.
            raise Terminated
