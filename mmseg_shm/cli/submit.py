"""Predict Tokaido's or QuakeCity's test photos, and write the competition's files."""

import argparse
from pathlib import Path

from mmseg_shm.cli.options import add_config_arguments, config_from
from mmseg_shm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets submission_<layer>.csv and a log")
    parser.add_argument("--tta", action="store_true", help="average over flips and scales")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.engine.runner import build_runner, use_tta
    from mmseg_shm.evaluation.submission import SubmissionHook
    from mmseg_shm.weights.checkpoints import check_exists

    check_exists(args.checkpoint)
    config = config_from(args)
    if config.test_dataloader.dataset.type not in ("TokaidoDataset", "QuakeCityDataset"):
        raise InputError(f"{args.config} is not for Tokaido or QuakeCity. For masks, use mmseg-shm test --out.")
    config.test_dataloader.dataset.split = "test"
    config.update(load_from=str(args.checkpoint), resume=False, work_dir=str(args.out / "log"), test_evaluator=[])
    if args.tta:
        use_tta(config)
    runner, hook = build_runner(config), SubmissionHook(args.out)
    runner.register_hook(hook)
    runner.test()
    print("Wrote", *hook.written)
