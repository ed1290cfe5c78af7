"""Times this plugin and its peers in turns, on the same weights and inputs, and prints ratios, spread and memory.

Each contender has a process of its own, so that its peak memory is its own too.
"""

import argparse
import logging
import platform
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from mmseg_shm.evaluation.memory import peak_bytes
from mmseg_shm.evaluation.tables import table
from mmseg_shm.io.progress import usable_cores

# Each case's module, its function there, and its contenders. Ratios are to the first contender.
CASES = {
    "predict": ("model_cases", "predict", ("stock", "transformers", "ours", "ours, ONNX")),
    "both-layers": ("model_cases", "both_layers", ("stock", "ours")),
    "train": ("model_cases", "train", ("stock", "transformers", "ours")),
    "mti-net": ("model_cases", "mti_net", ("stock", "ours", "ours, ONNX")),
    "samples": ("data_cases", "samples", ("stock", "ours", "ours, pasted offline", "ours, no copy-paste")),
    "score": ("data_cases", "score", ("stock", "ours")),
    "draw": ("data_cases", "draw", ("stock", "ours")),
}
HEADER = ("median (s)", "range (s)", "speed", "peak (GB)", "memory", "same answer")

_work: Callable[[], Any]


def _function_of(case: str, contender: str) -> Callable[[str, argparse.Namespace], Callable[[], Any]]:
    module, function, _ = CASES[case]
    if "ONNX" in contender or (case == "predict" and contender.startswith("ours")):
        module, function = "inspect_case", "predict"
    return getattr(import_module(module), function)


def _import(case: str, contender: str) -> None:
    """Returns nothing: the parent would import the function's module, and later processes inherit its peak memory."""
    _function_of(case, contender)


def _hardware() -> str:
    import torch

    named = (
        re.search(r"model name\s*: (.*)", cpu_info.read_text())
        if (cpu_info := Path("/proc/cpuinfo")).exists()
        else None
    )
    processor = f"{named[1] if named else platform.processor()} ({torch.backends.cpu.get_cpu_capability()})"
    gpu = f"{torch.cuda.get_device_name()}; " if torch.cuda.is_available() else ""
    return f"{gpu}{usable_cores()} cores of {processor}; torch {torch.__version__}; Python {platform.python_version()}"


def _prepare(case: str, settings: argparse.Namespace) -> None:
    import_module(CASES[case][0]).prepare(case, settings)


def _set_up(case: str, contender: str, settings: argparse.Namespace) -> Any:
    """Returns the answer of a first run, which also warms up."""
    global _work
    settings.half = contender.endswith(", bfloat16")
    _work = _function_of(case, contender)(contender.removesuffix(", bfloat16"), settings)
    return _work()


def _time() -> tuple[float, int]:
    start = time.perf_counter()
    _work()  # Its answer is on the host, so a GPU has finished.
    return time.perf_counter() - start, peak_bytes()


def _agreement(answer: Any, expected: Any) -> str:
    if answer is None or expected is None:
        return ""
    if isinstance(answer, float):
        return f"within {abs(answer / expected - 1):.0e}"
    return f"{np.mean(answer == expected):.3%} of pixels in {len(np.unique(expected))} classes"


def compare(case: str, settings: argparse.Namespace) -> list[list[str]]:
    def process() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, get_context("spawn"), initializer=logging.disable, initargs=(logging.WARNING,))

    names = [name for name in CASES[case][2] if name not in settings.without]
    if settings.half and CASES[case][0] == "model_cases":
        names += [f"{name}, bfloat16" for name in names if "ONNX" not in name]
    with ExitStack() as stack:
        pools = [stack.enter_context(process()) for _ in names]
        for pool, name in zip(pools, names, strict=True):
            pool.submit(_import, case, name)
        with process() as helper:
            helper.submit(_prepare, case, settings).result()
        answers = [pool.submit(_set_up, case, name, settings).result() for pool, name in zip(pools, names, strict=True)]
        rounds = [[pool.submit(_time).result() for pool in pools] for _ in range(settings.rounds)]
    seconds, peaks = np.transpose(rounds)
    return [
        [
            name,
            f"{statistics.median(own):.3g}",
            f"{min(own):.3g} to {max(own):.3g}",
            f"{statistics.median(seconds[0]) / statistics.median(own):.2f}x",
            f"{peak[-1] / 1e9:.2f}",
            f"{peak[-1] / peaks[0][-1]:.2f}",
            _agreement(answer, answers[0]) if name != names[0] else "",
        ]
        for name, own, peak, answer in zip(names, seconds, peaks, answers, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--without", nargs="+", default=[], metavar="CONTENDER")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--swin", choices=list("tsbl"), default="t")
    parser.add_argument("--width", type=int, default=1920, help="of a 16:9 photo; crops and MTI-Net's are half as wide")
    parser.add_argument("--checkpoint", type=Path, help="of the Tokaido component config, in place of random weights")
    parser.add_argument("--half", action="store_true", help="also time each contender in bfloat16")
    settings = parser.parse_args()
    if settings.checkpoint:  # Weights convert from transformers, and not to it.
        settings.without.append("transformers")
    with tempfile.TemporaryDirectory() as folder:
        settings.folder = Path(folder)
        for case in settings.cases:
            print(table((case, *HEADER), compare(case, settings)), flush=True)
    print(_hardware())


if __name__ == "__main__":
    main()
