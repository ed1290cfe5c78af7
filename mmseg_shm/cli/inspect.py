"""Find, measure and rate the defects in photos, and write a report."""

import argparse
from importlib.resources import files
from pathlib import Path
from typing import Any

from mmseg_shm.cli.options import (
    add_class_option,
    add_depth_options,
    add_kind_option,
    add_lens_options,
    check_depth_options,
    positive_float,
    positive_int,
)
from mmseg_shm.errors import InputError

ABOUT = ("structure", "inspector", "date")


class _PrintRules(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print(files("mmseg_shm.inspection").joinpath("rules.yaml").read_text("utf-8"), end="")
        parser.exit()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, help="a photo, or a folder with photos at any depth")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--model",
        type=Path,
        action="append",
        metavar="FILE",
        help="a checkpoint, an .onnx file, or 'ready' for the crack model that is used by default; may be repeated",
    )
    source.add_argument(
        "--masks", type=Path, metavar="PATH", help="masks, LabelMe files or a COCO file to measure, with no model"
    )
    add_class_option(parser)
    add_kind_option(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets report.html and the rest")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    parser.add_argument("--float32", action="store_true", help="run a checkpoint in full precision, not in bfloat16")
    parser.add_argument("--mm-per-px", type=positive_float, metavar="X", help="the scale, if you know it")
    parser.add_argument("--distance", type=positive_float, metavar="METRES", help="to a surface that faces the camera")
    parser.add_argument("--scales", type=Path, metavar="FILE", help="a CSV with photo, and mm_per_px or distance_m")
    add_depth_options(parser, "measured depth maps with the photos' names, which also give the tilt")
    add_lens_options(parser)
    parser.add_argument("--material", default="reinforced", help="reinforced (default) or prestressed")
    parser.add_argument("--rules", type=Path, metavar="FILE", help="an edited table of condition states")
    parser.add_argument("--print-rules", action=_PrintRules, nargs=0, help="print the default table and exit")
    parser.add_argument(
        "--min-area", type=positive_int, default=16, metavar="PX", help="smaller regions are no defects (default: 16)"
    )
    for name in ABOUT:
        parser.add_argument(f"--{name}", metavar="TEXT", help=f"the {name} that the report names")
    parser.add_argument("--launcher", choices=["pytorch", "slurm"], help="tools/dist_inspect.sh sets it for each rank")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.inspection.gauge import Gauge
    from mmseg_shm.inspection.rules import DEFAULT_RULES, load_rules
    from mmseg_shm.workflows.inspect import Inputs, inspect_photos, inspect_share
    from mmseg_shm.workflows.ranks import take_place

    check_depth_options(args)
    if sum(map(bool, (args.mm_per_px, args.distance, args.depth))) > 1:
        raise InputError("--mm-per-px, --distance and --depth each give the scale. Use one of them.")
    if args.classes and not args.masks:
        raise InputError("--class names the values in --masks. A model knows its own classes.")
    rules = load_rules(args.rules or DEFAULT_RULES, args.material, dict(args.kinds))
    gauge = Gauge(rules, args.mm_per_px, args.distance, args.focal_mm, args.sensor_mm, args.min_area)
    about = {name: text for name in ABOUT if (text := getattr(args, name))}
    inputs = Inputs(
        args.photos,
        args.model or (),
        args.masks,
        args.classes,
        args.depth,
        args.depth_unit,
        args.scales,
        about,
        args.float32,
    )
    if args.launcher:
        inspect_share(inputs, gauge, args.out, args.device, *take_place(args.launcher))
    else:
        inspect_photos(inputs, gauge, args.out, args.device)
