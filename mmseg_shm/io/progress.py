"""Progress bars, and work spread over all cores under one."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from tqdm import tqdm


def usable_cores() -> int:
    """The cores this process may run on, which under Slurm are fewer than the machine has."""
    return os.process_cpu_count() or 1


def progress_bar[Item](items: Iterable[Item] | None, description: str, total: int | None = None) -> tqdm:
    """A bar on stderr that shows once the work has taken a second; in a log file, it updates rarely."""
    return tqdm(items, desc=description, total=total, delay=1.0, mininterval=0.1 if os.isatty(2) else 10.0)


def track[Item](items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    yield from progress_bar(items, description, total)


def map_on_all_cores[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], description: str, *, processes: bool = False
) -> list[Result]:
    """``function`` of each item, in order. Threads suit decoding; ``processes`` suit work that holds the GIL."""
    workers = max(1, min(usable_cores(), len(items)))
    pool = ProcessPoolExecutor(workers) if processes else ThreadPoolExecutor(workers)
    try:
        return list(track(pool.map(function, items), description, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
