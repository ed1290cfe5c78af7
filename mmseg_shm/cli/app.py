"""The ``mmseg-shm`` command."""

import argparse
import atexit
import errno
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from mmseg_shm.errors import InputError

COMMANDS = (
    "demo",
    "init",
    "check",
    "train",
    "test",
    "inspect",
    "review",
    "compare",
    "export",
    "synth",
    "copy-paste",
    "plot",
    "submit",
    "convert-weights",
    "affinity",
    "complexity",
)
INTERRUPTED = 130
UNKNOWN_SETTING = re.compile(r"(\w+)\.__init__\(\) got an unexpected keyword argument ('\w+')")


def build_parser() -> argparse.ArgumentParser:
    """A command's module has ``add_arguments(parser)`` and ``run(args)``, and its docstring is its help."""
    parser = argparse.ArgumentParser("mmseg-shm", description="Assess structures from photos.")
    parser.add_argument("--version", action="version", version=version("mmseg-shm"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"mmseg_shm.cli.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _skip_the_last_sweep() -> None:
    if "triton" not in sys.modules:  # It would list each of its objects as a leak.
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # We name a bad photo ourselves.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Huge pages: torch spends a quarter of its time on page faults.
    # Importing torch and mmseg makes many objects. Sweeping them again and again, and at exit, takes two seconds.
    gc.set_threshold(50_000)
    atexit.register(_skip_the_last_sweep)
    try:
        args.run(args)
    except InputError as error:
        # A data loader's worker puts its traceback in front of the message.
        print(f"error: {str(error).rpartition('InputError: ')[2].strip()}", file=sys.stderr)
        return 1
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if error.filename is None and not is_full:
            raise
        remedy = "Make room, and run the command again." if is_full else "Check the path and its permissions."
        print(f"error: {error.filename or 'A file could not be written'}: {error.strerror}. {remedy}", file=sys.stderr)
        return 1
    except TypeError as error:
        if not (unknown := UNKNOWN_SETTING.search(str(error))):
            raise
        print(f"error: {unknown[1]} has no setting {unknown[2]}. Check the config and --cfg-options.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
