"""Counts a training set's pixel affinity, prints it, and draws it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from mmengine import Config
from mmseg.registry import DATASETS

from mmseg_shm.configs import inner_datasets
from mmseg_shm.datasets.census import label_loaders
from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.evaluation import affinity
from mmseg_shm.evaluation.figures import save_figure
from mmseg_shm.evaluation.tables import table
from mmseg_shm.imaging.resizing import resize_labels
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.layers import DEPTH, layer_fields, layers_of, tasks_of

RANDOM_PAIRS = 20_000


class Pairs(NamedTuple):
    """``drawn`` is "neighbours" or "random"."""

    drawn: str
    dilation: int
    seed: int

    def for_photo(self, index: int) -> affinity.PairDrawer:
        if self.drawn == "random":
            return affinity.random_pairs(RANDOM_PAIRS, np.random.default_rng([self.seed, index]))
        return affinity.neighbour_pairs(self.dilation)


def report_affinity(config: Config, layer: str | None, pairs: Pairs, threshold: float, out: Path) -> None:
    dataset = DATASETS.build(next(inner_datasets(config.train_dataloader.dataset)))
    layers = {one.name: one for one in layers_of(dataset.metainfo)}
    if not layers or DEPTH not in tasks_of(dataset.metainfo):
        raise InputError(f"{config.filename} does not load both labels and depth. Use a config that does.")
    name = layer or next(iter(layers))
    check_choice("--layer", name, layers)
    field = dict(zip(layers, layer_fields("gt_seg_map", layers), strict=True))[name]
    loaders = label_loaders(dataset)

    def maps(index: int) -> tuple[np.ndarray, np.ndarray]:
        sample = loaders[index]()
        return sample[field], resize_labels(sample["gt_depth_map"], sample[field].shape)

    def count(index: int) -> np.ndarray:
        return affinity.pair_counts(*maps(index), pairs.for_photo(index), threshold)

    counts = np.stack(map_on_all_cores(count, range(len(loaders)), "Comparing pairs"))
    results = dict(zip(affinity.STRIDES, map(affinity.agreement, counts.sum(0)), strict=True))
    rows = (
        [f"1/{stride}", f"{one.pairs:,}", f"{100 * one.matched:.2f}", f"{100 * one.chance:.2f}", f"{one.kappa:.3f}"]
        for stride, one in results.items()
    )
    print(table(["scale", "pairs", "matched %", "chance %", "kappa"], rows))
    # The photo with the most pairs that both tasks call different has the most to show.
    example = maps(int(counts[:, :, 0, 0].sum(1).argmax()))
    save_figure(affinity.draw_affinity(example, layers[name], threshold, results), out)
