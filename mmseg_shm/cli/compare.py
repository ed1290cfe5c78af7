"""Say which defects are new, grown, unchanged or gone between two inspections."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("earlier", type=Path, metavar="EARLIER", help="a folder that inspect wrote")
    parser.add_argument("later", type=Path, metavar="LATER", help="another")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets changes.csv and changes.html")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.workflows.compare import compare_inspections

    compare_inspections(args.earlier, args.later, args.out)
