"""The last validation scores of a grid search, against the settings that it varied."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mmseg_shm.errors import InputError
from mmseg_shm.evaluation.curves import VALIDATION_SCORE, read_history
from mmseg_shm.io.files import read_text
from mmseg_shm.weights.stored_config import parse_stored_config

# Each score's values in every run, by the values of the varied settings.
Search = dict[str, dict[tuple, list[float]]]


def read_search(work_dirs: Sequence[Path], keys: Sequence[str]) -> Search:
    search: Search = {}
    for folder in work_dirs:
        history, path = read_history(folder), max(folder.glob("*/vis_data/config.py"))
        config = parse_stored_config(read_text(path), path)
        for name in filter(VALIDATION_SCORE.fullmatch, history):
            runs = search.setdefault(name, {}).setdefault(tuple(_setting(config, key, folder) for key in keys), [])
            runs.append(history[name][max(history[name])])
    if not search:
        raise InputError(f"{work_dirs[0]} holds no validation scores. Give runs that were validated.")
    return search


def _setting(config: Mapping[str, Any], key: str, folder: Path) -> float:
    value: Any = config
    try:
        for part in key.split("."):
            value = value[int(part) if isinstance(value, list) else part]
        return float(value)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"The config in {folder} has no number at {key}. Check the name.") from error


def draw_search(search: Search, keys: Sequence[str]) -> Figure:
    """The first key runs along the axis, and each value of the others has a line. Equal runs are averaged."""
    figure = Figure(figsize=(5 * len(search), 4), layout="constrained")
    for axes, (name, runs) in zip(figure.subplots(1, len(search), squeeze=False)[0], search.items(), strict=True):
        for others in sorted({values[1:] for values in runs}):
            points = sorted((values[0], np.mean(scores)) for values, scores in runs.items() if values[1:] == others)
            label = ", ".join(
                f"{key.rpartition('.')[2]} {value:g}" for key, value in zip(keys[1:], others, strict=True)
            )
            axes.plot(*np.transpose(points), marker="o", label=label)
        axes.set(xlabel=keys[0], ylabel=f"validation {name}")
        if keys[1:]:
            axes.legend()
    return figure
