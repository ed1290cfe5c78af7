"""Render viaducts, train a small model on them, score it, and report on a new one."""

import argparse
from pathlib import Path

from mmseg_shm.cli.options import add_cfg_options, cfg_options, positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("work_dirs/demo"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--scenes", type=positive_int, default=60, help="viaducts to render (default: %(default)s)")
    add_cfg_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.workflows.demo import run_demo

    run_demo(args.out, args.scenes, cfg_options(args))
