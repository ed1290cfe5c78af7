"""Options that several commands share."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmseg_shm.configs import load_config
from mmseg_shm.errors import InputError
from mmseg_shm.kinds import KINDS

if TYPE_CHECKING:
    from mmengine import Config


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 1 up")
    return int(text)


def positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)


def natural_int(text: str) -> int:
    return 0 if text == "0" else positive_int(text)


def fraction(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped one")
    parser.add_argument("--data-root", type=Path, help="the data set's folder, in place of the config's")
    add_cfg_options(parser)


def add_cfg_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="settings to override"
    )


def add_class_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--class",
        dest="classes",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="a class and its grey level, palette index, R,G,B or shape label; the name 'ignore' means unlabelled",
    )


def add_kind_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kind",
        dest="kinds",
        type=_named_kind,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=KIND",
        help=f"what a class is, where its name does not say: {', '.join(KINDS)}",
    )


def _named_kind(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name.strip():
        raise argparse.ArgumentTypeError(f"{text} is not NAME=KIND, such as Riss=crack")
    return name.strip(), kind.strip().lower()


def add_lens_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--focal-mm", type=positive_float, metavar="MM", help="in place of the EXIF focal length")
    parser.add_argument("--sensor-mm", type=positive_float, metavar="MM", help="the sensor's longer side")


def add_depth_options(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--depth", type=Path, metavar="DIR", help=purpose)
    parser.add_argument("--depth-unit", choices=["mm", "cm", "m"], help="what 1 in a depth map stands for")


def check_depth_options(args: argparse.Namespace) -> None:
    if bool(args.depth) != bool(args.depth_unit):
        raise InputError("--depth and --depth-unit go together, since a depth file does not say its unit.")


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", help="for logs and checkpoints (default: work_dirs/<config>)")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", type=int, help=argparse.SUPPRESS)


def cfg_options(args: argparse.Namespace) -> dict[str, Any]:
    from mmengine import DictAction

    if bad := [option for option in args.cfg_options if "=" not in option]:
        raise InputError(f"--cfg-options {bad[0]} is not KEY=VALUE. Put --cfg-options after the other arguments.")
    parsed = argparse.Namespace()
    DictAction([], "options")(argparse.ArgumentParser(), parsed, args.cfg_options)
    return dict(parsed.options)


def config_from(args: argparse.Namespace, data_only: bool = False) -> Config:
    return load_config(args.config, cfg_options(args), args.data_root, data_only)


def run_config_from(args: argparse.Namespace) -> Config:
    config = config_from(args)
    config.launcher = args.launcher
    config.work_dir = args.work_dir or config.get("work_dir") or f"work_dirs/{Path(config.filename).stem}"
    return config
