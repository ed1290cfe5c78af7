"""mmseg's ``tools/test.py``: the same as ``mmseg-shm test``."""

import sys

from mmseg_shm.cli.app import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
