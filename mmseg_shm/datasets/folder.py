"""A user's own data: a folder of photos and a folder of masks with the same names."""

import colorsys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmseg.registry import DATASETS

from mmseg_shm.datasets.base import LabelFile, LayeredDataset, check_choice, sample_info
from mmseg_shm.datasets.labels.classes import BACKGROUND, NamedValues
from mmseg_shm.datasets.labels.masks import as_value
from mmseg_shm.datasets.pairing import pair_with_masks
from mmseg_shm.datasets.splits import held_out
from mmseg_shm.errors import InputError
from mmseg_shm.layers import DEFAULT_LAYER, UNLABELLED, Colour, Layer
from mmseg_shm.pictures import CLEAR

GOLDEN_RATIO = 0.618034


@DATASETS.register_module()
class FolderDataset(LayeredDataset):
    """
    Args:
        images, labels: Folders, absolute or below ``data_root``.
        classes: ``dict(name=..., values=[...])`` for each class, with an optional ``colour``. A value is
            a grey level, a palette index or an (R, G, B) colour in the mask files.
        ignore_values: Values that mean "unlabelled". Any other value is an error.
        split: ``all``, or the ``train`` or ``val`` side of a seeded split by ``val_share``.
    """

    def __init__(
        self,
        data_root: str,
        images: str,
        labels: str,
        classes: Sequence[Mapping[str, Any]],
        ignore_values: Sequence[Any] = (),
        split: str = "all",
        val_share: float = 0.1,
        split_seed: int = 0,
        **dataset_options: Any,
    ) -> None:
        check_choice("split", split, ("all", "train", "val"))
        self.images, self.labels = images, labels
        self.split, self.val_share, self.split_seed = split, val_share, split_seed
        values = {entry["name"]: list(map(as_value, entry["values"])) for entry in classes}
        if len(values) < len(classes) or len(values) >= UNLABELLED:
            raise InputError(f"The config's classes need distinct names, and at most {UNLABELLED - 1} of them.")
        self.table = NamedValues(values, list(map(as_value, ignore_values))).table()
        palette = [entry.get("colour") or _colour(index, entry["name"]) for index, entry in enumerate(classes)]
        super().__init__(data_root, [Layer(DEFAULT_LAYER, list(values), palette)], **dataset_options)

    def list_samples(self) -> list[dict[str, Any]]:
        pairs = pair_with_masks(self.root / Path(self.images), self.root / Path(self.labels))
        if self.split != "all":
            validation = held_out((pair.name for pair in pairs), self.val_share, self.split_seed)
            pairs = [pair for pair in pairs if (pair.name in validation) == (self.split == "val")]
        return [sample_info(pair.name, pair.photo, self.layers, [LabelFile(pair.mask, self.table)]) for pair in pairs]


def _colour(index: int, name: str) -> Colour:
    """Red for the first class after the background, then hues as far as possible from those before."""
    if name == BACKGROUND:
        return CLEAR
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb((index - 1) * GOLDEN_RATIO % 1, 0.9, 1.0))
    return red, green, blue
