"""Scores as tables for people."""

import math
from collections.abc import Iterable, Mapping, Sequence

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


def depth_table(scores: Mapping[str, float]) -> str:
    names = {"RMSE": "RMSE (m)", "AbsRel": "AbsRel", "d1": "d1"}
    rows = ([label, f"{scores[key]:.4f}", f"{scores[f'{key}_per_image']:.4f}"] for key, label in names.items())
    return table(["depth", "pooled", "per image"], rows)
