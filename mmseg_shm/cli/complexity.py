"""Compare the size, speed and memory of any configs' models."""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from mmseg_shm.cli.options import add_cfg_options, cfg_options, positive_int
from mmseg_shm.configs import find_config, load_config
from mmseg_shm.progress import track

# Each figure's heading, and the unit that it is shown in.
COLUMNS = {
    "parameters": ("parameters (M)", 1e6),
    "macs": ("GMACs", 1e9),
    "predict_seconds": ("predict (s)", 1),
    "predict_bytes": ("peak (GB)", 1e9),
    "step_seconds": ("train step (s)", 1),
    "step_bytes": ("train peak (GB)", 1e9),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("configs", nargs="+", metavar="CONFIG", help="config files, or names of shipped ones")
    parser.add_argument(
        "--size", nargs=2, type=positive_int, default=(544, 960), metavar=("HEIGHT", "WIDTH"), help="default: 544 960"
    )
    parser.add_argument("--batch-size", type=positive_int, default=2, help="of a training step (default: 2)")
    parser.add_argument("--repeats", type=positive_int, default=3, help="timed runs; the median is shown (default: 3)")
    parser.add_argument("--no-train", action="store_true", help="leave out the training step")
    parser.add_argument("--against-sum", action="store_true", help="compare the first with all the others together")
    parser.add_argument("--json", action="store_true", help="print the figures in base units")
    add_cfg_options(parser)


def _measure(args: argparse.Namespace, name: str, training: bool) -> dict[str, float]:
    from mmseg_shm.analysis.complexity import prediction_cost, training_cost

    config = load_config(name, cfg_options(args))
    if training:
        return training_cost(config, args.size, args.batch_size, args.repeats)
    return prediction_cost(config, args.size, args.repeats)


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.evaluation.tables import table

    results: dict[str, dict[str, float]] = {name: {} for name in args.configs if find_config(name)}
    jobs = [(name, training) for training in (False, True)[: 1 if args.no_train else 2] for name in results]
    for name, training in track(jobs, "Measuring"):
        # A process never forgets its peak memory, so each measurement gets a new one.
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            results[name] |= pool.submit(_measure, args, name, training).result()
    if args.json:
        print(json.dumps(results, indent=2))
        return

    first, *others = results.values()
    columns = {key: column for key, column in COLUMNS.items() if key in first}

    def row(name: str, figures: dict[str, float]) -> list[str]:
        return [name, *(f"{figures[key] / unit:.3f}" for key, (_, unit) in columns.items())]

    summary = []
    if args.against_sum and others:
        total = {key: sum(figures[key] for figures in others) for key in columns}
        summary = [row("sum of the others", total), ["first / sum", *(f"{first[k] / total[k]:.2f}" for k in columns)]]
    rows = [row(Path(name).name.removesuffix(".py"), figures) for name, figures in results.items()]
    print(table(["config", *(heading for heading, _ in columns.values())], rows, summary))
