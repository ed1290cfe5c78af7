"""Find, measure and rate the defects in photos, and write a report."""

import argparse
import sys
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import Any

from mmseg_shm.cli.options import add_class_option, add_depth_options, check_depth_options, positive_float, positive_int
from mmseg_shm.errors import InputError


class _PrintRules(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print(files("mmseg_shm.inspection").joinpath("rules.yaml").read_text("utf-8"), end="")
        parser.exit()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, help="a photo, or a folder with photos at any depth")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--model", type=Path, action="append", metavar="FILE", help="a checkpoint or .onnx file; may be repeated"
    )
    source.add_argument(
        "--masks", type=Path, metavar="PATH", help="masks, LabelMe files or a COCO file to measure, with no model"
    )
    add_class_option(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets report.html and the rest")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    parser.add_argument("--mm-per-px", type=positive_float, metavar="X", help="the scale, if you know it")
    parser.add_argument("--distance", type=positive_float, metavar="METRES", help="to a surface that faces the camera")
    add_depth_options(parser, "measured depth maps with the photos' names, which also give the tilt")
    parser.add_argument("--focal-mm", type=positive_float, metavar="MM", help="in place of the EXIF focal length")
    parser.add_argument("--sensor-mm", type=positive_float, metavar="MM", help="the sensor's longer side")
    parser.add_argument("--material", default="reinforced", help="reinforced (default) or prestressed")
    parser.add_argument("--rules", type=Path, metavar="FILE", help="an edited table of condition states")
    parser.add_argument("--print-rules", action=_PrintRules, nargs=0, help="print the default table and exit")
    parser.add_argument(
        "--min-area", type=positive_int, default=16, metavar="PX", help="smaller regions are no defects (default: 16)"
    )


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.inspection.folder import FolderInspection, depth_files, list_photos
    from mmseg_shm.inspection.inspector import Gauge
    from mmseg_shm.inspection.results import ResultsFolder
    from mmseg_shm.inspection.rules import DEFAULT_RULES, load_rules
    from mmseg_shm.inspection.sources import GivenMasks, MaskSource, Models

    check_depth_options(args)
    if sum(map(bool, (args.mm_per_px, args.distance, args.depth))) > 1:
        raise InputError("--mm-per-px, --distance and --depth each give the scale. Use one of them.")
    if args.classes and not args.masks:
        raise InputError("--class names the values in --masks. A model knows its own classes.")
    rules = load_rules(args.rules or DEFAULT_RULES, args.material)
    gauge = Gauge(rules, args.mm_per_px, args.distance, args.focal_mm, args.sensor_mm, args.min_area)
    others = list(filter(None, (args.masks, args.depth)))
    results = ResultsFolder(args.out, [args.photos, *others])
    beside_masks = bool(args.masks) and args.masks.resolve() == args.photos.resolve()
    photos, root = list_photos(args.photos, [args.out, *others], beside_masks)
    depths = depth_files(args.depth, args.depth_unit, photos, root) if args.depth else {}
    source: MaskSource
    if args.masks:
        source = GivenMasks(args.masks, [photo.path for photo in photos], root, args.classes)
    else:
        source = Models(args.model, rules, args.device)

    inspection = FolderInspection(source, gauge, results, depths)
    outcome = inspection.run(photos)
    defects = [defect for photo in outcome.photos for defect in photo["defects"]]
    reused = f" ({outcome.reused} from an earlier run)" if outcome.reused else ""
    print(
        f"Inspected {len(outcome.photos)} photos{reused} for {', '.join(inspection.defect_classes()) or 'components'}."
    )
    print(f"Found {len(defects)} defects. Open {args.out / 'report.html'}")
    if scales := [defect["mm_per_px"] for defect in defects if defect["mm_per_px"]]:
        print(f"A pixel is typically {median(scales):.3g} mm. If that is wrong, so is the distance, unit or lens.")
    if unscaled := sum(defect["scale_source"] == "none" for defect in defects):
        print(f"{unscaled} have no scale, so their sizes are in pixels. See --mm-per-px, --distance and --depth.")
    if outcome.failures:
        print(*outcome.failures, sep="\n", file=sys.stderr)
        raise InputError(f"{len(outcome.failures)} of {len(photos)} photos could not be inspected.")
