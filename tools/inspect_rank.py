"""One rank of dist_inspect.sh."""

import sys

from mmseg_shm.cli.app import main

if __name__ == "__main__":
    sys.exit(main(["inspect", *sys.argv[1:]]))
