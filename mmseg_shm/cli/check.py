"""Read all of a config's data, name every faulty file, and print the class shares."""

import argparse
import json
import sys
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
    from mmseg_shm.datasets.check import check_data
    from mmseg_shm.evaluation.tables import share_table
    from mmseg_shm.images import write_picture

    config = config_from(args)
    sheet = args.sheet or Path("work_dirs", Path(config.filename).stem, "check.jpg")
    if sheet.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise InputError(f"--sheet {sheet} must end in .jpg or .png.")
    found = check_data(config)
    if found.sheet is not None:
        write_picture(sheet, found.sheet)
    if args.json:
        print(json.dumps(found.counts(), indent=2))
    else:
        print("Photos:", ", ".join(f"{count} {split}" for split, count in found.photos.items()))
        for index, layer in enumerate(found.layers):
            print(share_table(layer, {split: pixels[index][None] for split, pixels in found.pixels.items()}))
        if found.sheet is not None:
            print(f"Look at {sheet}: the labels should lie on what they name.")
    for line in (*found.warnings, *found.faults):
        print(line, file=sys.stderr)
    if found.faults:
        raise InputError(f"The data of {args.config} has the {len(found.faults)} faults above.")
