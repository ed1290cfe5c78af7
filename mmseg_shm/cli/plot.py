"""Draw the loss and validation curves of training runs."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("work_dirs", nargs="+", type=Path, metavar="WORK_DIR")
    parser.add_argument(
        "--against", nargs="+", metavar="KEY", help="draw the last scores of a grid search against these settings"
    )
    parser.add_argument("--out", type=Path, default=Path("curves.png"), help="png, pdf or svg (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.evaluation.curves import draw_curves, read_history
    from mmseg_shm.evaluation.figures import check_figure_path, save_figure

    check_figure_path(args.out)
    if args.against:
        from mmseg_shm.evaluation.search import draw_search, read_search

        save_figure(draw_search(read_search(args.work_dirs, args.against), args.against), args.out)
        return
    names = [folder.resolve().name for folder in args.work_dirs]
    if len(set(names)) < len(names):
        names = list(map(str, args.work_dirs))
    save_figure(draw_curves(dict(zip(names, map(read_history, args.work_dirs), strict=True))), args.out)
