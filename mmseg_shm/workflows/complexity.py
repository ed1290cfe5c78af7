"""Measures what several configs' models cost, and sets the figures side by side."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from mmseg_shm.configs import find_config, load_config
from mmseg_shm.evaluation.tables import table
from mmseg_shm.io.progress import track

Figures = dict[str, float]

# Each figure's heading, and the unit that it is shown in.
COLUMNS = {
    "parameters": ("parameters (M)", 1e6),
    "macs": ("GMACs", 1e9),
    "predict_seconds": ("predict (s)", 1),
    "predict_bytes": ("peak (GB)", 1e9),
    "step_seconds": ("train step (s)", 1),
    "step_bytes": ("train peak (GB)", 1e9),
}


class Workload(NamedTuple):
    size: Sequence[int]
    batch_size: int
    repeats: int
    options: Mapping[str, Any]


def measure_configs(names: Sequence[str], workload: Workload, with_training: bool) -> dict[str, Figures]:
    results: dict[str, Figures] = {name: {} for name in names if find_config(name)}
    jobs = [(name, False) for name in results]
    if with_training:
        jobs += [(name, True) for name in results]
    for name, training in track(jobs, "Measuring"):
        # A process never forgets its peak memory, so each measurement gets a new one.
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            results[name] |= pool.submit(_measure, name, workload, training).result()
    return results


def cost_table(results: Mapping[str, Figures], against_sum: bool) -> str:
    first, *others = results.values()
    columns = {key: column for key, column in COLUMNS.items() if key in first}

    def row(name: str, figures: Figures) -> list[str]:
        return [name, *(f"{figures[key] / unit:.3f}" for key, (_, unit) in columns.items())]

    summary = []
    if against_sum and others:
        total = {key: sum(figures[key] for figures in others) for key in columns}
        ratios = [f"{first[key] / total[key]:.2f}" for key in columns]
        summary = [row("sum of the others", total), ["first / sum", *ratios]]
    rows = [row(Path(name).name.removesuffix(".py"), figures) for name, figures in results.items()]
    return table(["config", *(heading for heading, _ in columns.values())], rows, summary)


def _measure(name: str, workload: Workload, training: bool) -> Figures:
    from mmseg_shm.evaluation.complexity import prediction_cost, training_cost

    config = load_config(name, workload.options)
    if training:
        return training_cost(config, workload.size, workload.batch_size, workload.repeats)
    return prediction_cost(config, workload.size, workload.repeats)
