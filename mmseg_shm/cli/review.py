"""Check an inspection's findings in a browser: accept, reject, correct and draw."""

import argparse
import sys
from pathlib import Path

from mmseg_shm.cli.options import natural_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of inspect")
    parser.add_argument("--port", type=natural_int, default=0, help="on 127.0.0.1 (default: any that is free)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.workflows.review import serve_review

    serve_review(args.folder, args.port, open_browser=sys.stdout.isatty() and not args.no_browser)
