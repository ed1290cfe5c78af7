"""Save public Swin or MaskFormer weights under mmseg's names, without their classifier."""

import argparse
from pathlib import Path

from mmseg_shm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a Hugging Face name, a URL, a file or a folder")
    parser.add_argument("out", type=Path, help="the .pth file to write")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.weights.checkpoints import write_checkpoint
    from mmseg_shm.weights.classifier import without_classifier
    from mmseg_shm.weights.loading import read_weights

    if args.out.exists() or args.out.suffix != ".pth":
        raise InputError(f"{args.out} must be a new file that ends in .pth. Choose another name.")
    weights = without_classifier(read_weights(args.source))
    write_checkpoint(args.out, {"state_dict": weights})
    print(f"Wrote {len(weights)} weights. Train from them with --cfg-options model.pretrained={args.out}")
