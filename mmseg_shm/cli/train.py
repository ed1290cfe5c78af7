"""Train a model."""

import argparse

from mmseg_shm.cli.options import add_config_arguments, add_run_arguments, run_config_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add_run_arguments(parser)
    parser.add_argument("--resume", action="store_true", help="continue from the work folder's newest checkpoint")
    parser.add_argument("--amp", action="store_true", help="train in mixed precision, where the hardware has it")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.engine.runner import build_runner

    config = run_config_from(args)
    config.resume = args.resume or config.get("resume", False)
    if args.amp:
        config.optim_wrapper.type = "AmpOptimWrapper"
    build_runner(config).train()
