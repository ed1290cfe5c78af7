"""What both heads read from their settings and from a batch.

A head for ``MultiTaskSegmentor`` has ``layers`` ({name: classes}), ``depth`` (whether it predicts it), and
mmseg's ``loss`` and ``predict``. Its prediction has each layer's channels in turn, then one for depth.
It may have ``prepare_sample``, which training calls in the loader, and ``sees_photo``, to get the photo as a map.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from mmseg_shm.errors import InputError
from mmseg_shm.layers import DEFAULT_LAYER

# A count for one layer, or (name, count) for each layer in the data set's order.
ClassCounts = int | Sequence[tuple[str, int]]


def class_counts(num_classes: ClassCounts) -> dict[str, int]:
    if isinstance(num_classes, Mapping):  # mmengine sorts a dict's keys when it stores a config.
        raise InputError(f"A dict loses the order of the layers. Write num_classes={list(num_classes.items())}.")
    return {DEFAULT_LAYER: num_classes} if isinstance(num_classes, int) else dict(num_classes)


def is_tile(test_cfg: Mapping[str, Any] | None) -> bool:
    return bool(test_cfg and test_cfg.get("mode") == "slide")


def input_size(metas: Sequence[dict], test_cfg: Mapping[str, Any] | None) -> Sequence[int]:
    """(height, width) of what the network was given. mmseg puts a tile's size in the first ``img_shape``."""
    return metas[0]["img_shape"] if is_tile(test_cfg) else metas[0].get("pad_shape") or metas[0]["img_shape"]
