"""Segment photos with a trained model."""

import argparse
import sys
from pathlib import Path

from mmseg_shm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, help="a photo, or a folder with photos at any depth")
    parser.add_argument("--model", type=Path, required=True, metavar="CHECKPOINT")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets masks/ and overlays/")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.inspection.folder import inspect_photos, list_photos

    photos = list_photos(args.photos, args.out)

    from mmseg_shm.trained_model import TrainedModel

    failures = inspect_photos(photos, TrainedModel(args.model, args.device), args.out)
    print(f"Inspected {len(photos) - len(failures)} photos into {args.out}")
    if failures:
        print(*failures, sep="\n", file=sys.stderr)
        raise InputError(f"{len(failures)} of {len(photos)} photos could not be read.")
