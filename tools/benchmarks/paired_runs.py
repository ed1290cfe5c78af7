"""Trains the arms of a comparison with the same seeds, one core each, and keeps every result as it comes."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mmseg_shm.configs import load_config
from mmseg_shm.engine.work_folder import newest_checkpoint
from mmseg_shm.io.files import write_text

Scores = dict[str, float]


@dataclass(frozen=True)
class Arm:
    """A config with ``options`` on top. Its test set is the held-out one."""

    config: str
    options: Mapping[str, Any]

    def text(self, seed: int) -> str:
        return load_config(self.config, {**self.options, "randomness.seed": seed}).pretty_text


def run(arm: Arm, seed: int, folder: Path, held_out: bool) -> Scores:
    """A run's folder is named after its settings, so equal arms share one, and a changed arm never reuses one."""
    text = arm.text(seed)
    work_dir = folder / "runs" / hashlib.sha256(text.encode()).hexdigest()[:12]
    config, validation, test = (work_dir / name for name in ("run.py", "validation.json", "held_out.json"))
    if not validation.exists():
        write_text(config, text)
        _mmseg_shm("train", config, "--work-dir", work_dir, "--resume")
        write_text(validation, max(work_dir.glob("*/vis_data/scalars.json")).read_text().splitlines()[-1])
    if held_out and not test.exists():
        _mmseg_shm("test", config, newest_checkpoint(work_dir), "--work-dir", work_dir / "test")
        write_text(test, max(work_dir.glob("test/*/2*.json")).read_text())
    return json.loads((test if held_out else validation).read_text())


def run_all(arms: Mapping[str, Arm], seeds: Sequence[int], folder: Path, held_out: bool, cores: int) -> dict:
    """Each arm's scores, seed by seed."""
    if len({arm.text(0) for arm in arms.values()}) < len(arms):
        raise SystemExit("Two arms have the same settings. One must undo something that its config has since gained.")
    with ThreadPoolExecutor(cores) as pool:
        jobs = {(name, seed): pool.submit(run, arms[name], seed, folder, held_out) for seed in seeds for name in arms}
    return {name: [jobs[name, seed].result() for seed in seeds] for name in arms}


def markdown_table(results: Mapping[str, Sequence[Scores]], columns: Mapping[str, Sequence[str]]) -> str:
    """Means over the seeds, with their range. A column is the mean of its keys."""
    lines = [f"| | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
    for name, runs in results.items():
        lines.append(f"| {name} | {' | '.join(_cell(runs, keys) for keys in columns.values())} |")
    return "\n".join(lines)


def _cell(runs: Sequence[Scores], keys: Sequence[str]) -> str:
    if not set(keys) <= runs[0].keys():
        return ""
    values = [np.mean([scores[key] for key in keys]) for scores in runs]
    places = 3 if "RMSE" in keys else 1
    return f"{np.mean(values):.{places}f} ({min(values):.{places}f} to {max(values):.{places}f})"


def _mmseg_shm(*arguments: object) -> None:
    command = [sys.executable, "-m", "mmseg_shm", *map(str, arguments)]
    done = subprocess.run(command, env={**os.environ, "OMP_NUM_THREADS": "1"}, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
