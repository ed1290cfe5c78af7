"""Render a data set in the layout of a real one."""

import argparse
from pathlib import Path

from mmseg_shm.cli.options import natural_int, positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layouts = parser.add_subparsers(dest="layout", required=True)
    tokaido = layouts.add_parser("tokaido", help="railway viaducts")
    tokaido.add_argument("--scenes", type=positive_int, default=20, help="training viaducts (default: 20)")
    tokaido.add_argument("--test-scenes", type=natural_int, default=2, help="further, unlabelled ones (default: 2)")
    tokaido.add_argument("--textures", type=natural_int, default=40, help="close-ups of damage (default: 40)")
    quakecity = layouts.add_parser("quakecity", help="buildings after an earthquake")
    quakecity.add_argument("--flights", type=positive_int, default=20, help="training buildings (default: 20)")
    quakecity.add_argument("--test-flights", type=natural_int, default=2, help="further, unlabelled ones (default: 2)")
    for layout in layouts.choices.values():
        layout.add_argument("root", type=Path, metavar="DIR", help="a new or empty folder")
        layout.add_argument("--frames", type=positive_int, default=12, help="photos of each structure (default: 12)")
        layout.add_argument("--width", type=positive_int, default=1920, help="of the 16:9 photos (default: 1920)")
        layout.add_argument("--seed", type=natural_int, default=0)


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.synthetic.quakecity import write_quakecity
    from mmseg_shm.synthetic.tokaido import write_tokaido

    shared = dict(frames=args.frames, width=args.width, seed=args.seed)
    if args.layout == "quakecity":
        write_quakecity(args.root, flights=args.flights, test_flights=args.test_flights, **shared)
    else:
        write_tokaido(args.root, scenes=args.scenes, test_scenes=args.test_scenes, textures=args.textures, **shared)
    print(f"Wrote {args.root}. Train on it with --data-root {args.root}")
