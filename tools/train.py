"""mmseg's ``tools/train.py``: the same as ``mmseg-shm train``."""

import sys

from mmseg_shm.cli.app import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
