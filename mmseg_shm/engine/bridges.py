"""Where mmengine 0.10.7 does not fit today's Python and torch. Whatever worked without a bridge works the same."""

import importlib.util
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from mmengine.runner import CheckpointLoader
from mmengine.utils.dl_utils import misc

from mmseg_shm.weights.checkpoints import load_from_weights_only

# mmengine looks for mmcv's ops with pkgutil.find_loader, which Python 3.14 removed. Only mmengine sees this one.
misc.pkgutil = SimpleNamespace(find_loader=importlib.util.find_spec)

_stock_load_checkpoint = CheckpointLoader.load_checkpoint


def let_mmseg_open_training_checkpoints() -> None:
    """For ``init_model`` and mmseg's tools: torch refuses the loss history in every checkpoint that training saves."""

    def load_checkpoint(filename: str, map_location: Any = None, logger: Any = "current") -> Any:
        try:
            return _stock_load_checkpoint(filename, map_location, logger)
        except pickle.UnpicklingError as refusal:
            if "HistoryBuffer" not in str(refusal):
                raise
            return load_from_weights_only(filename, map_location)

    CheckpointLoader.load_checkpoint = staticmethod(load_checkpoint)


@contextmanager
def loading_weights_only() -> Iterator[None]:
    """While our Runner loads: mmengine's own loaders would run the code in a download or in a stored config."""
    schemes = CheckpointLoader._schemes
    CheckpointLoader._schemes = schemes.copy()
    CheckpointLoader.register_scheme(["", "http://", "https://"], load_from_weights_only, force=True)
    try:
        yield
    finally:
        CheckpointLoader._schemes = schemes
