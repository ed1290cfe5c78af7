"""Measure how well a label layer and depth agree on pairs of pixels, at each scale."""

import argparse
from pathlib import Path

from mmseg_shm.cli.options import add_config_arguments, config_from, natural_int, positive_int
from mmseg_shm.errors import InputError, check_choice

RANDOM_PAIRS = 20_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--layer", help="default: the config's first")
    parser.add_argument("--pairs", choices=["neighbours", "random"], default="neighbours", help="default: %(default)s")
    parser.add_argument("--dilation", type=positive_int, default=1, help="cells between neighbours (default: 1)")
    parser.add_argument("--threshold", type=float, default=0.195, help="metres of similar depth (default: 0.195)")
    parser.add_argument("--seed", type=natural_int, default=0, help="of the random pairs")
    parser.add_argument("--out", type=Path, default=Path("affinity.png"), help="png, pdf or svg (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    import numpy as np
    from mmseg.registry import DATASETS

    from mmseg_shm.analysis import affinity
    from mmseg_shm.analysis.figures import check_figure_path, save_figure
    from mmseg_shm.configs import inner_datasets
    from mmseg_shm.datasets.census import label_loaders
    from mmseg_shm.evaluation.tables import table
    from mmseg_shm.images import resize_labels
    from mmseg_shm.layers import DEPTH, layer_fields, layers_of, tasks_of
    from mmseg_shm.progress import map_on_all_cores

    check_figure_path(args.out)
    dataset = DATASETS.build(next(inner_datasets(config_from(args).train_dataloader.dataset)))
    layers = {layer.name: layer for layer in layers_of(dataset.metainfo)}
    if not layers or DEPTH not in tasks_of(dataset.metainfo):
        raise InputError(f"{args.config} does not load both labels and depth. Use a config that does.")
    name = args.layer or next(iter(layers))
    check_choice("--layer", name, layers)
    field = dict(zip(layers, layer_fields("gt_seg_map", layers), strict=True))[name]
    loaders = label_loaders(dataset)

    def maps(index: int) -> tuple[np.ndarray, np.ndarray]:
        sample = loaders[index]()
        return sample[field], resize_labels(sample["gt_depth_map"], sample[field].shape)

    def count(index: int) -> np.ndarray:
        draws = {
            "random": affinity.random_pairs(RANDOM_PAIRS, np.random.default_rng([args.seed, index])),
            "neighbours": affinity.neighbour_pairs(args.dilation),
        }
        return affinity.pair_counts(*maps(index), draws[args.pairs], args.threshold)

    counts = np.stack(map_on_all_cores(count, range(len(loaders)), "Comparing pairs"))
    results = dict(zip(affinity.STRIDES, map(affinity.agreement, counts.sum(0)), strict=True))
    rows = (
        [f"1/{stride}", f"{r.pairs:,}", f"{100 * r.matched:.2f}", f"{100 * r.chance:.2f}", f"{r.kappa:.3f}"]
        for stride, r in results.items()
    )
    print(table(["scale", "pairs", "matched %", "chance %", "kappa"], rows))
    # The photo with the most pairs that both tasks call different has the most to show.
    example = maps(int(counts[:, :, 0, 0].sum(1).argmax()))
    save_figure(affinity.draw_affinity(example, layers[name], args.threshold, results), args.out)
