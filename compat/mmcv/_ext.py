"""Stands in for mmcv's compiled extension, which mmseg and mmdet import but our models never call.

mmseg_shm installs this file as ``mmcv/_ext.py``. Python prefers a compiled ``_ext`` beside it.
"""

from collections.abc import Callable
from typing import NoReturn


def __getattr__(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def missing_op(*args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError(f"The op '{name}' needs the compiled mmcv. Replace mmcv-lite with mmcv to use it.")

    return missing_op
