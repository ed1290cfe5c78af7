"""Scores as tables for people."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from prettytable import PrettyTable

from mmseg_shm.layers import Layer


def table(header: Sequence[str], *sections: Iterable[Sequence[str]]) -> str:
    """Names on the left, figures on the right, and a rule between sections."""
    drawn = PrettyTable(list(header), align="r")
    drawn.align[header[0]] = "l"
    for section in map(list, sections):
        for index, row in enumerate(section, 1):
            drawn.add_row(list(row), divider=index == len(section))
    return str(drawn)


def layer_table(scores: Mapping[str, float], layer: Layer) -> str:
    """With a line on any class that the means lack."""
    columns = [name for name in ("IoU", "Acc", "IoU_with_edges") if f"m{name}" in scores]

    def row(label: str, key: str) -> list[str]:
        values = (scores[key.replace("*", column, 1)] for column in columns)
        return [label, *("-" if math.isnan(value) else f"{value:.2f}" for value in values)]

    text = table(
        [layer.name, *(f"{name.replace('_', ' ')} %" for name in columns)],
        [row(name, f"*.{name}") for name in layer.classes],
        [row("mean", "m*"), *(row(f"mean ({name})", f"m*.{name}") for name in layer.means)],
    )
    absent = ", ".join(name for name in layer.classes if math.isnan(scores[f"IoU.{name}"]))
    return f"{text}\nNeither labelled nor predicted, so left out of the means: {absent}" if absent else text


def thin_table(scores: Mapping[str, Mapping[str, float]], tolerance: float) -> str:
    columns = [f"{name.replace('_', ' ')} %" for name in next(iter(scores.values()))]
    rows = ([name, *(f"{value:.2f}" for value in own.values())] for name, own in scores.items())
    return f"{table(['thin class', *columns], rows)}\nA centre line may be {tolerance:g} pixels off."


def depth_table(scores: Mapping[str, float]) -> str:
    names = {"RMSE": "RMSE (m)", "AbsRel": "AbsRel", "d1": "d1"}
    rows = ([label, f"{scores[key]:.4f}", f"{scores[f'{key}_per_image']:.4f}"] for key, label in names.items())
    return table(["depth", "pooled", "per image"], rows)


def share_table(layer: Layer, coverages: Mapping[str, np.ndarray]) -> str:
    """Each class's share of the labelled pixels, in a column for each titled (samples, classes) coverage."""
    shares = [100 * coverage.sum(0) / max(coverage.sum(), 1e-12) for coverage in coverages.values()]
    rows = ([name, *(f"{column[index]:.2f}" for column in shares)] for index, name in enumerate(layer.classes))
    return table([layer.name, *(f"{title} %" for title in coverages)], rows)
