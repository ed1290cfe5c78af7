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
    from mmseg_shm.io.pairing import Folders

PARTS = ("images", "labels", "depth")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--images", type=Path, required=True, metavar="DIR", help="training photos")
    parser.add_argument(
        "--labels",
        type=Path,
        required=True,
        metavar="PATH",
        help="a folder of masks or LabelMe files with the photos' names, a Pascal VOC or CVAT export, or a COCO file",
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
        default="error",
        help="what a photo with no labels is: a mistake (default), not labelled yet, or all background",
    )
    parser.add_argument("--flatten", action="store_true", help="let later shapes cover earlier ones, in one layer")
    parser.add_argument("--out", type=Path, required=True, metavar="CONFIG", help="the .py file to write")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.workflows.init import DepthSettings, survey, write_config

    if args.out.suffix != ".py":
        raise InputError(f"{args.out} must end in .py, as mmseg's configs do.")
    if args.out.exists():
        raise InputError(f"{args.out} exists, and may hold your edits. Choose another name, or delete it.")
    check_depth_options(args)
    if (args.focal_mm or args.sensor_mm) and not args.depth:
        raise InputError("--focal-mm and --sensor-mm give the lens that depth is learnt with. Add --depth.")
    data = survey(_folders(args), args.classes, dict(args.kinds), args.unlabelled, args.flatten)
    depth = DepthSettings(args.depth_unit, args.focal_mm, args.sensor_mm) if args.depth else None
    write_config(args.out, data, args.val_share, depth)


def _folders(args: argparse.Namespace) -> dict[str, Folders]:
    from mmseg_shm.io.labels import voc
    from mmseg_shm.io.pairing import Folders

    folders = {}
    for split, prefix in (("train", ""), ("val", "val_"), ("test", "test_")):
        images, labels, depth = given = [getattr(args, prefix + part) for part in PARTS]
        if any(given):
            if list(map(bool, given)) != [bool(getattr(args, part)) for part in PARTS]:
                needed = " and ".join(f"--{split}-{part}" for part in PARTS if getattr(args, part))
                raise InputError(f"The {split} data needs the same folders as the training data: {needed}.")
            folders[split] = Folders(voc.inside(images, voc.PHOTOS), voc.inside(labels, voc.MASKS), depth)
    whole = folders["train"]
    lists = {} if "val" in folders else voc.split_lists(whole.labels)
    return folders | {split: whole._replace(listed=path) for split, path in lists.items()}
