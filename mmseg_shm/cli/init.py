"""Write a config for your own photos and labels."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from mmseg_shm.cli.options import (
    add_class_option,
    add_depth_options,
    add_kind_option,
    add_lens_options,
    check_depth_options,
    fraction,
)
from mmseg_shm.errors import InputError

if TYPE_CHECKING:
    from mmseg_shm.io.exports import Splits

PARTS = ("images", "labels", "depth")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--labels",
        type=Path,
        action="append",
        required=True,
        metavar="PATH",
        help="an export's root, a COCO or CVAT file, or a folder of masks, LabelMe or YOLO files; may be repeated",
    )
    parser.add_argument(
        "--images", type=Path, action="append", metavar="DIR", help="the photos of each --labels, unless it holds them"
    )
    parser.add_argument(
        "--from",
        dest="start",
        metavar="CHECKPOINT",
        help="a trained model to fine-tune, or 'ready' for the crack model",
    )
    add_depth_options(parser, "their depth maps, to predict distance as well")
    add_lens_options(parser)
    for split, purpose in (("val", "for validation during training"), ("test", "for the test command")):
        parser.add_argument(f"--{split}-images", type=Path, metavar="DIR", help=f"photos {purpose}")
        parser.add_argument(f"--{split}-labels", type=Path, metavar="PATH", help="their labels")
        parser.add_argument(f"--{split}-depth", type=Path, metavar="DIR", help="their depth maps")
    parser.add_argument(
        "--val-share", type=fraction, default=0.1, help="the share held out without --val-images (default: 0.1)"
    )
    add_class_option(parser)
    add_kind_option(parser)
    parser.add_argument(
        "--unlabelled",
        choices=["error", "skip", "background"],
        help="what a photo with no labels is: a mistake (default), not labelled yet, or all background",
    )
    parser.add_argument("--flatten", action="store_true", help="let later shapes cover earlier ones, in one layer")
    parser.add_argument("--out", type=Path, required=True, metavar="CONFIG", help="the .py file to write")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.workflows.init import DepthSettings, write_config
    from mmseg_shm.workflows.own_data import survey

    if args.out.suffix != ".py":
        raise InputError(f"{args.out} must end in .py, as mmseg's configs do.")
    if args.out.exists():
        raise InputError(f"{args.out} exists, and may hold your edits. Choose another name, or delete it.")
    check_depth_options(args)
    if (args.focal_mm or args.sensor_mm) and not args.depth:
        raise InputError("--focal-mm and --sensor-mm give the lens that depth is learnt with. Add --depth.")
    data = survey(_sources(args), args.classes, dict(args.kinds), args.unlabelled, args.flatten, args.val_share)
    depth = DepthSettings(args.depth_unit, args.focal_mm, args.sensor_mm) if args.depth else None
    write_config(args.out, data, depth, args.start)


def _sources(args: argparse.Namespace) -> list[Splits]:
    from mmseg_shm.io.exports import find_export, folders_of

    if args.images and len(args.images) != len(args.labels):
        raise InputError("Each --labels needs its own --images. Give the root of an export as both.")
    if args.depth and len(args.labels) > 1:
        raise InputError("--depth belongs to one folder of photos. Give one --labels.")
    sources = list(map(find_export, args.labels, args.images or [None] * len(args.labels), strict=True))
    first = sources[0]
    if args.depth:
        first.update({split: folders._replace(depth=args.depth) for split, folders in first.items()})
    for split in ("val", "test"):
        images, labels, depth = given = [getattr(args, f"{split}_{part}") for part in PARTS]
        if any(given):
            if not (images and labels) or bool(depth) != bool(args.depth):
                needed = " and ".join(f"--{split}-{part}" for part in PARTS[: 3 if args.depth else 2])
                raise InputError(f"The {split} data needs the same folders as the training data: {needed}.")
            first[split] = folders_of(images, labels)._replace(depth=depth)
    return sources
