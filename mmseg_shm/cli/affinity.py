"""Measure how well a label layer and depth agree on pairs of pixels, at each scale."""

import argparse
from pathlib import Path

from mmseg_shm.cli.options import add_config_arguments, config_from, natural_int, positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--layer", help="default: the config's first")
    parser.add_argument("--pairs", choices=["neighbours", "random"], default="neighbours", help="default: %(default)s")
    parser.add_argument("--dilation", type=positive_int, default=1, help="cells between neighbours (default: 1)")
    parser.add_argument("--threshold", type=float, default=0.195, help="metres of similar depth (default: 0.195)")
    parser.add_argument("--seed", type=natural_int, default=0, help="of the random pairs")
    parser.add_argument("--out", type=Path, default=Path("affinity.png"), help="png, pdf or svg (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.evaluation.figures import check_figure_path
    from mmseg_shm.workflows.affinity import Pairs, report_affinity

    check_figure_path(args.out)
    config = config_from(args, data_only=True)
    report_affinity(config, args.layer, Pairs(args.pairs, args.dilation, args.seed), args.threshold, args.out)
