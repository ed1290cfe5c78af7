"""Write a config for a folder of photos and a folder of masks."""

import argparse
import shlex
from pathlib import Path

from mmseg_shm.cli.options import fraction
from mmseg_shm.errors import InputError
from mmseg_shm.files import write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--images", type=Path, required=True, metavar="DIR", help="training photos")
    parser.add_argument("--labels", type=Path, required=True, metavar="DIR", help="their masks, with the same names")
    parser.add_argument("--depth", type=Path, metavar="DIR", help="their depth maps, to predict distance as well")
    parser.add_argument("--depth-unit", choices=["mm", "cm", "m"], help="what 1 in a depth map stands for")
    for split, purpose in (("val", "for validation during training"), ("test", "for the test command")):
        parser.add_argument(f"--{split}-images", type=Path, metavar="DIR", help=f"photos {purpose}")
        parser.add_argument(f"--{split}-labels", type=Path, metavar="DIR", help="their masks")
        parser.add_argument(f"--{split}-depth", type=Path, metavar="DIR", help="their depth maps")
    parser.add_argument(
        "--val-share", type=fraction, default=0.1, help="the share held out without --val-images (default: 0.1)"
    )
    parser.add_argument(
        "--class",
        dest="classes",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="a class and its grey level, palette index or R,G,B in the masks; 'ignore' means unlabelled",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="CONFIG", help="the .py file to write")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.datasets.labels.masks import describe
    from mmseg_shm.datasets.pairing import Folders
    from mmseg_shm.quickstart import config_text, survey, typical_depth

    if args.out.suffix != ".py":
        raise InputError(f"{args.out} must end in .py, as mmseg's configs do.")
    if args.out.exists():
        raise InputError(f"{args.out} exists, and may hold your edits. Choose another name, or delete it.")
    if bool(args.depth) != bool(args.depth_unit):
        raise InputError("--depth and --depth-unit go together, since a depth file does not say its unit.")
    folders = {"train": Folders(args.images, args.labels, args.depth)}
    for split in ("val", "test"):
        given = Folders(*(getattr(args, f"{split}_{kind}") for kind in Folders._fields))
        if any(given):
            if list(map(bool, given)) != list(map(bool, folders["train"])):
                needed = " and ".join(f"--{split}-{kind}" for kind in Folders._fields if getattr(args, kind))
                raise InputError(f"The {split} data needs the same folders as the training data: {needed}.")
            folders[split] = given

    data = survey(folders, args.classes)
    metres = typical_depth(data, args.depth_unit) if args.depth else None
    write_text(args.out, config_text(data, args.val_share, args.depth_unit, metres))
    held_out = "" if "val" in folders else f"; {args.val_share:.0%} of train is held out for validation"
    print("Photos:", ", ".join(f"{len(pairs)} {split}" for split, pairs in data.pairs.items()) + held_out)
    for (name, values), pixels in zip(data.values.classes.items(), data.pixels, strict=True):
        print(f"  {name}: mask value {describe(values)}, {pixels / data.pixels.sum():.2%} of pixels")
    if data.values.ignore:
        print(f"  unlabelled: mask value {describe(data.values.ignore)}")
    if metres:
        count = sum(bool(pair.depth) for pair in data.pairs["train"])
        print(f"  depth: for {count} training photos, typically {metres:.3g} m. If that is wrong, so is --depth-unit.")
    print(f"Wrote {args.out}. Next: mmseg-shm train {shlex.quote(str(args.out))}")
