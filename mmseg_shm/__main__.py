"""``python -m mmseg_shm`` is ``mmseg-shm``."""

import sys

from mmseg_shm.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
