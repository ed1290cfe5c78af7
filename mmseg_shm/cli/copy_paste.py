"""Write extra training images by grouped copy-paste, and a config that trains on them."""

import argparse
from pathlib import Path

from mmseg_shm.cli.options import add_config_arguments, config_from, natural_int, positive_int


def _class_share(text: str) -> tuple[str, float]:
    name, _, percent = text.rpartition("=")
    if not name or not 0 < float(percent.removesuffix("%")) < 100:
        raise argparse.ArgumentTypeError(f"{text} is not CLASS=PERCENT, such as sleeper=1")
    return name, float(percent.removesuffix("%")) / 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="without it, only the number of images is printed")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--count", type=positive_int, help="how many (default: as many as make the config's share)")
    amount.add_argument(
        "--reach", type=_class_share, metavar="CLASS=PERCENT", help="as many as lift a class to this share of pixels"
    )
    parser.add_argument("--seed", type=natural_int, default=0)


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.workflows.copy_paste import paste_offline

    paste_offline(config_from(args, data_only=True), args.out, args.count, args.reach, args.seed)
