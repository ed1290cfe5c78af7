"""Read all of a config's data, name every faulty file, and print the class shares."""

import argparse
from pathlib import Path

from mmseg_shm.cli.options import add_config_arguments, config_from
from mmseg_shm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print each split's photo and pixel counts")
    parser.add_argument(
        "--sheet", type=Path, metavar="JPG", help="the contact sheet (default: work_dirs/<config>/check.jpg)"
    )


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.workflows.check import report_check

    config = config_from(args, data_only=True)
    sheet = args.sheet or Path("work_dirs", Path(config.filename).stem, "check.jpg")
    if sheet.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise InputError(f"--sheet {sheet} must end in .jpg or .png.")
    report_check(config, sheet, args.json)
