"""Score a checkpoint on the config's test data."""

import argparse
from pathlib import Path

from mmseg_shm.cli.options import add_config_arguments, add_run_arguments, run_config_from
from mmseg_shm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("checkpoint")
    add_run_arguments(parser)
    parser.add_argument("--out", help="save the predicted masks here")
    parser.add_argument("--show-dir", help="save photo, prediction and truth side by side here")
    parser.add_argument("--show", action="store_true", help="show those pictures in a window")
    parser.add_argument("--edges", action="store_true", help="show predicted and true edges instead, enlarged")
    parser.add_argument("--wait-time", type=float, default=2, help="seconds that --show stays on a picture")
    parser.add_argument("--tta", action="store_true", help="average over flips and scales")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.engine.runner import build_runner, use_tta
    from mmseg_shm.weights.checkpoints import check_exists

    if "://" not in args.checkpoint:
        check_exists(Path(args.checkpoint))
    config = run_config_from(args)
    config.load_from, config.resume = args.checkpoint, False
    if args.show or args.show_dir:
        config.default_hooks.visualization.update(draw=True, show=args.show, wait_time=args.wait_time)
    if args.edges:
        if not (args.show or args.show_dir):
            raise InputError("--edges changes what is shown, so it needs --show-dir or --show.")
        config.default_hooks.visualization.edges = True
    if args.show_dir:
        config.visualizer.save_dir = args.show_dir
    if args.out:
        config.test_evaluator.output_dir = args.out
    if args.tta:
        use_tta(config)
    build_runner(config).test()
