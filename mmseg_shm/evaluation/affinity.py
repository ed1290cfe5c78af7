"""Pixel affinity: how often a label layer and depth agree on whether two pixels are alike."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from mmseg_shm.imaging.pictures import depth_picture, depth_range, overlay
from mmseg_shm.layers import NO_DEPTH, UNLABELLED, Layer

STRIDES = (4, 8, 16, 32)
EXAMPLE_GRID = 9  # Dots each way in the example picture.

# For a map's (height, width), the flat indices of each pair's two pixels.
PairDrawer = Callable[[tuple[int, ...]], tuple[np.ndarray, np.ndarray]]


class Agreement(NamedTuple):
    """``chance`` is the matched ratio of two unrelated tasks that call pairs similar equally often."""

    pairs: int
    matched: float
    chance: float
    kappa: float


def random_pairs(count: int, rng: np.random.Generator) -> PairDrawer:
    """Two different pixels from anywhere in the map."""

    def draw(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        first, second = rng.integers(np.prod(shape), size=(2, count))
        return first[first != second], second[first != second]

    return draw


def neighbour_pairs(dilation: int) -> PairDrawer:
    """Every pixel with its eight neighbours ``dilation`` cells away, each pair once."""

    def draw(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        grid = np.arange(np.prod(shape)).reshape(shape)
        early, late, whole = slice(None, -dilation), slice(dilation, None), slice(None)
        firsts = (grid[whole, early], grid[early, whole], grid[early, early], grid[early, late])
        seconds = (grid[whole, late], grid[late, whole], grid[late, late], grid[late, early])
        return np.concatenate(firsts, axis=None), np.concatenate(seconds, axis=None)

    return draw


def pair_counts(labels: np.ndarray, depth: np.ndarray, draw: PairDrawer, threshold: float) -> np.ndarray:
    """(strides, 2, 2) pairs by [same class, nearer than ``threshold`` metres in depth], of valid pixels alone."""
    counts = []
    for stride in STRIDES:
        centres = (slice(stride // 2, None, stride),) * 2
        classes, metres = labels[centres].ravel(), depth[centres].ravel()
        valid = (classes != UNLABELLED) & (metres > NO_DEPTH)
        first, second = draw(labels[centres].shape) if valid.any() else np.empty((2, 0), int)
        cells = 2 * (classes[first] == classes[second]) + (np.abs(metres[first] - metres[second]) < threshold)
        counts.append(np.bincount(cells[valid[first] & valid[second]], minlength=4).reshape(2, 2))
    return np.stack(counts)


def agreement(counts: np.ndarray) -> Agreement:
    """The matched ratio, its chance level and Cohen's kappa of one (2, 2) table. NaN where undefined."""
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum()
        matched, chance = shares.trace(), shares.sum(0) @ shares.sum(1)
        return Agreement(int(counts.sum()), float(matched), float(chance), float((matched - chance) / (1 - chance)))


def draw_affinity(
    example: tuple[np.ndarray, np.ndarray], layer: Layer, threshold: float, results: Mapping[int, Agreement]
) -> Figure:
    """One photo's pairs in both tasks, as in the paper's Figure 4, beside the ratios of its Figure 5."""
    labels, depth = example
    figure = Figure(figsize=(15, 3.8), layout="constrained")
    label_axes, depth_axes, ratio_axes = figure.subplots(1, 3)

    axes_of_grid = (np.linspace(0, length - 1, EXAMPLE_GRID + 2).astype(int)[1:-1] for length in labels.shape)
    rows, columns = (grid.ravel() for grid in np.meshgrid(*axes_of_grid))
    valid = (labels[rows, columns] != UNLABELLED) & (depth[rows, columns] > NO_DEPTH)
    rows, columns = rows[valid], columns[valid]
    anchor = slice(len(rows) // 2, len(rows) // 2 + 1)
    classes, metres = labels[rows, columns], depth[rows, columns]
    paper = np.full((*labels.shape, 3), 128, np.uint8)
    for axes, name, picture, similar in (
        (label_axes, layer.name, overlay(paper, labels, layer), classes == classes[anchor]),
        (depth_axes, "depth", depth_picture(depth, depth_range(depth)), np.abs(metres - metres[anchor]) < threshold),
    ):
        axes.imshow(picture[..., ::-1])
        axes.scatter(columns, rows, c=np.where(similar, "white", "black"), edgecolors="grey", s=30)
        axes.scatter(columns[anchor], rows[anchor], c="red", marker="*", s=160)
        axes.set(title=f"{name}: like the star (white) or not (black)", xticks=[], yticks=[])

    positions = np.arange(len(results))
    for shift, name in ((-0.2, "matched"), (0.2, "chance")):
        bars = ratio_axes.bar(positions + shift, [100 * getattr(r, name) for r in results.values()], 0.4, label=name)
        ratio_axes.bar_label(bars, fmt="%.1f")
    ratio_axes.set_xticks(positions, [f"1/{stride}\nkappa {result.kappa:.2f}" for stride, result in results.items()])
    ratio_axes.set(title="pairs on which both tasks agree (%)", ylim=(0, 115))
    ratio_axes.legend(ncols=2, loc="upper right")
    return figure
