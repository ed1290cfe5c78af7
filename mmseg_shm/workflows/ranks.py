"""A process's place among those that a launcher has started."""

import os
from pathlib import Path

from mmseg_shm.errors import InputError

# The rank, the number of ranks, and the rank on this node.
VARIABLES = {
    "pytorch": ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    "slurm": ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"),
}


def take_place(launcher: str) -> tuple[int, int]:
    """Returns the rank and the number of ranks, and leaves this process one of the node's GPUs."""
    try:
        rank, ranks, local_rank = (int(os.environ[name]) for name in VARIABLES[launcher])
    except KeyError as error:
        raise InputError(f"--launcher {launcher} needs {error} to be set. Use tools/dist_inspect.sh.") from error
    present = ",".join(map(str, range(len(list(Path("/dev").glob("nvidia[0-9]*"))))))
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", present).split(",")
    os.environ["CUDA_VISIBLE_DEVICES"] = gpus[local_rank % len(gpus)]
    return rank, ranks
