"""Reads mmengine's checkpoints without running code from them."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import write_bytes
from mmseg_shm.weights.sources import local_file
from mmseg_shm.weights.stored_config import is_safe_to_execute

HISTORY_STATISTICS = ("min", "max", "mean", "current")


def _history_statistic(owner: object, name: str) -> object:
    """Stands in for ``getattr``, which a pickled HistoryBuffer calls to find its statistics."""
    if owner is not HistoryBuffer or name not in HISTORY_STATISTICS:
        raise pickle.UnpicklingError(f"getattr({owner!r}, {name!r}) is not allowed")
    return getattr(HistoryBuffer, name)


def _allowed_globals() -> list[Any]:
    """What mmengine's loss history needs. NumPy 1 and 2 pickle the same functions under different names."""
    array_builders: list[Any] = [np.empty(0).__reduce__()[0], np.float64(0).__reduce__()[0]]
    return [
        HistoryBuffer,
        np.ndarray,
        np.dtype,
        *(type(np.dtype(name)) for name in ("float32", "float64", "int32", "int64", "uint8", "bool")),
        *(
            (build, f"numpy.{core}.multiarray.{build.__name__}")
            for build in array_builders
            for core in ("core", "_core")
        ),
        (_history_statistic, "builtins.getattr"),
    ]


def check_exists(path: Path) -> None:
    if not path.is_file():
        raise InputError(
            f"There is no checkpoint at {path}. Check the path; training saves .pth files in its work folder."
        )


def is_whole(path: Path) -> bool:
    """A checkpoint is a zip file, whose index comes last and whose checksums torch never looks at."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile, EOFError, NotImplementedError, ValueError:
        return False


def read_checkpoint(path: Path, map_location: Any = "cpu") -> dict[str, Any]:
    check_exists(path)
    if zipfile.is_zipfile(path) and not is_whole(path):
        raise InputError(f"{path} is damaged: its checksum is wrong. Copy it again, or use an earlier checkpoint.")
    # On leaving, torch forgets all that the block allowed, also what the program had allowed before.
    allowed_before = torch.serialization.get_safe_globals()
    try:
        with torch.serialization.safe_globals([one for one in _allowed_globals() if one not in allowed_before]):
            checkpoint = torch.load(path, map_location=map_location, weights_only=True)
    except MemoryError, PermissionError, torch.cuda.OutOfMemoryError:
        raise
    except Exception as error:  # Unpickling arbitrary bytes can raise nearly anything.
        raise InputError(
            f"{path} is not a checkpoint, is cut short, or holds objects that could run code. "
            "Use a whole .pth file that training saved."
        ) from error
    if not isinstance(checkpoint, dict):
        raise InputError(
            f"{path} holds a {type(checkpoint).__name__}, not weights. Use a .pth file that training saved."
        )
    return checkpoint


def load_from_weights_only(filename: str, map_location: Any = None) -> dict[str, Any]:
    """A loader of paths and URLs for mmengine's ``CheckpointLoader``."""
    is_url = filename.startswith(("http://", "https://"))
    checkpoint = read_checkpoint(local_file(filename) if is_url else Path(filename).expanduser(), map_location)
    # Runner.resume and MMSegInferencer execute these texts, so they must be plain data.
    meta, runtime = checkpoint.get("meta", {}), checkpoint.get("message_hub", {}).get("runtime_info", {})
    for holder, key in ((meta, "cfg"), (meta, "config"), (runtime, "cfg")):
        if key in holder and not is_safe_to_execute(holder[key]):
            del holder[key]
    return checkpoint


def write_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    torch.save(checkpoint, packed := io.BytesIO())  # torch's own error for a full disk names no cause.
    write_bytes(path, packed.getbuffer())
