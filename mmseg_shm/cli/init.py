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
    for split, purpose in (("val", "for validation during training"), ("test", "for the test command")):
        parser.add_argument(f"--{split}-images", type=Path, metavar="DIR", help=f"photos {purpose}")
        parser.add_argument(f"--{split}-labels", type=Path, metavar="DIR", help="their masks")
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
    from mmseg_shm.quickstart import Folders, config_text, survey

    if args.out.suffix != ".py":
        raise InputError(f"{args.out} must end in .py, as mmseg's configs do.")
    if args.out.exists():
        raise InputError(f"{args.out} exists, and may hold your edits. Choose another name, or delete it.")
    folders = {"train": Folders(args.images, args.labels)}
    for split in ("val", "test"):
        images, labels = getattr(args, f"{split}_images"), getattr(args, f"{split}_labels")
        if bool(images) != bool(labels):
            raise InputError(f"--{split}-images and --{split}-labels go together. Give both or neither.")
        if images:
            folders[split] = Folders(images, labels)

    data = survey(folders, args.classes)
    write_text(args.out, config_text(data, args.val_share))
    held_out = "" if "val" in folders else f"; {args.val_share:.0%} of train is held out for validation"
    print("Photos:", ", ".join(f"{count} {split}" for split, count in data.photos.items()) + held_out)
    for (name, values), pixels in zip(data.values.classes.items(), data.pixels, strict=True):
        print(f"  {name}: mask value {describe(values)}, {pixels / data.pixels.sum():.2%} of pixels")
    if data.values.ignore:
        print(f"  unlabelled: mask value {describe(data.values.ignore)}")
    print(f"Wrote {args.out}. Next: mmseg-shm train {shlex.quote(str(args.out))}")
