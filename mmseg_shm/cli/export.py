"""Write a checkpoint as one ONNX file, or as a slim checkpoint with no optimiser state."""

import argparse
from pathlib import Path

from mmseg_shm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="ends in .onnx or .pth")
    parser.add_argument("--half", action="store_true", help="halve an ONNX file, by storing its weights in float16")


def run(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() not in (".onnx", ".pth"):
        raise InputError(f"{args.out} must end in .onnx, or in .pth for a slim checkpoint.")
    if args.out.exists():
        raise InputError(f"{args.out} exists. Choose another name, or delete it.")

    from mmseg_shm.inference.export import export_onnx, export_slim
    from mmseg_shm.inference.opening import open_model

    segmenter = open_model(args.checkpoint, "cpu")
    if args.out.suffix.lower() == ".pth":
        export_slim(segmenter, args.out)
    else:
        difference = export_onnx(segmenter, args.out, args.half)
        print(f"Its scores differ from torch's by at most {difference:.1e} of their range.")
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB)")
