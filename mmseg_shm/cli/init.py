"""Write a config for your own photos and labels."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from mmseg_shm.cli.options import add_class_option, add_depth_options, check_depth_options, fraction
from mmseg_shm.errors import InputError
from mmseg_shm.files import write_text

if TYPE_CHECKING:
    from mmseg_shm.datasets.pairing import Folders
    from mmseg_shm.quickstart import Survey

KINDS = ("images", "labels", "depth")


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
    for split, purpose in (("val", "for validation during training"), ("test", "for the test command")):
        parser.add_argument(f"--{split}-images", type=Path, metavar="DIR", help=f"photos {purpose}")
        parser.add_argument(f"--{split}-labels", type=Path, metavar="PATH", help="their labels")
        parser.add_argument(f"--{split}-depth", type=Path, metavar="DIR", help="their depth maps")
    parser.add_argument(
        "--val-share", type=fraction, default=0.1, help="the share held out without --val-images (default: 0.1)"
    )
    add_class_option(parser)
    parser.add_argument(
        "--unlabelled",
        choices=["error", "skip", "background"],
        default="error",
        help="what a photo with no labels is: a mistake (default), not labelled yet, or all background",
    )
    parser.add_argument("--flatten", action="store_true", help="let later shapes cover earlier ones, in one layer")
    parser.add_argument("--out", type=Path, required=True, metavar="CONFIG", help="the .py file to write")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.quickstart import config_text, survey, typical_depth

    if args.out.suffix != ".py":
        raise InputError(f"{args.out} must end in .py, as mmseg's configs do.")
    if args.out.exists():
        raise InputError(f"{args.out} exists, and may hold your edits. Choose another name, or delete it.")
    check_depth_options(args)
    data = survey(_folders(args), args.classes, args.unlabelled, args.flatten)
    metres = typical_depth(data, args.depth_unit) if args.depth else None
    write_text(args.out, config_text(data, args.val_share, args.depth_unit, metres))
    _print_survey(data, args.val_share, metres)
    print(f"Wrote {args.out}. Next: mmseg-shm train {shlex.quote(str(args.out))}")


def _folders(args: argparse.Namespace) -> dict[str, Folders]:
    from mmseg_shm.datasets.labels import voc
    from mmseg_shm.datasets.pairing import Folders

    folders = {}
    for split, prefix in (("train", ""), ("val", "val_"), ("test", "test_")):
        images, labels, depth = given = [getattr(args, prefix + kind) for kind in KINDS]
        if any(given):
            if list(map(bool, given)) != [bool(getattr(args, kind)) for kind in KINDS]:
                needed = " and ".join(f"--{split}-{kind}" for kind in KINDS if getattr(args, kind))
                raise InputError(f"The {split} data needs the same folders as the training data: {needed}.")
            folders[split] = Folders(voc.inside(images, voc.PHOTOS), voc.inside(labels, voc.MASKS), depth)
    whole = folders["train"]
    lists = {} if "val" in folders else voc.split_lists(whole.labels)
    return folders | {split: whole._replace(listed=path) for split, path in lists.items()}


def _print_survey(data: Survey, val_share: float, metres: float | None) -> None:
    from mmseg_shm.datasets.labels.masks import describe

    notes = [", ".join(f"{len(pairs)} {split}" for split, pairs in data.pairs.items())]
    notes += [f"{val_share:.0%} of train is held out for validation"] * ("val" not in data.pairs)
    notes += [f"{data.skipped} with no labels are left out"] * bool(data.skipped)
    print("Photos:", "; ".join(notes))
    for (name, values), share in zip(data.values.classes.items(), data.shares, strict=True):
        print(f"  {name}: label value {describe(values)}, {share:.2%} of pixels")
    if data.values.ignore:
        print(f"  unlabelled: label value {describe(data.values.ignore)}")
    if data.unused_classes:
        print(f"  left out, since no photo has them: {', '.join(data.unused_classes)}")
    if data.values.overlapping:
        print("  Shapes overlap, so each class is a layer of its own. --flatten would keep only the topmost.")
    if metres:
        count = sum(bool(pair.depth) for pair in data.pairs["train"])
        print(f"  depth: for {count} training photos, typically {metres:.3g} m. If that is wrong, so is --depth-unit.")
