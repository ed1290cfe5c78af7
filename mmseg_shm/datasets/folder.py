"""A user's own data: folders of photos, masks and perhaps depth, with the same names."""

import colorsys
from collections.abc import Mapping, Sequence
from typing import Any

from mmseg.registry import DATASETS

from mmseg_shm.datasets.base import LayeredDataset, TaskFiles, sample_info
from mmseg_shm.datasets.labels.classes import BACKGROUND, NamedValues
from mmseg_shm.datasets.labels.depth import METRES_PER_UNIT, DepthFile
from mmseg_shm.datasets.labels.masks import LabelFile, as_value
from mmseg_shm.datasets.pairing import Folders, Pair, pair_files
from mmseg_shm.datasets.splits import Split
from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.layers import DEFAULT_LAYER, DEPTH, UNLABELLED, Colour, Layer
from mmseg_shm.pictures import CLEAR

GOLDEN_RATIO = 0.618034


@DATASETS.register_module()
class FolderDataset(LayeredDataset):
    """
    Args:
        images, labels, depth: Folders, absolute or below ``data_root``.
        classes: ``dict(name=..., values=[...])`` for each class, with an optional ``colour``. A value is
            a grey level, a palette index or an (R, G, B) colour in the mask files.
        ignore_values: Values that mean "unlabelled". Any other value is an error.
        depth_unit: ``mm``, ``cm`` or ``m``: what 1 in a depth file stands for.
        split: ``trainval`` for all photos, or the ``train`` or ``val`` side of a seeded split by ``val_share``.
    """

    def __init__(
        self,
        data_root: str,
        images: str,
        labels: str,
        classes: Sequence[Mapping[str, Any]],
        ignore_values: Sequence[Any] = (),
        depth: str | None = None,
        depth_unit: str | None = None,
        split: str = "trainval",
        val_share: float = 0.1,
        split_seed: int = 0,
        **dataset_options: Any,
    ) -> None:
        if depth:
            check_choice("depth_unit", depth_unit, METRES_PER_UNIT)
        self.folders, self.depth_unit = (images, labels, depth), str(depth_unit)
        self.split = Split(split, val_share, split_seed)
        values = {entry["name"]: list(map(as_value, entry["values"])) for entry in classes}
        if len(values) < len(classes) or len(values) >= UNLABELLED:
            raise InputError(f"The config's classes need distinct names, and at most {UNLABELLED - 1} of them.")
        self.table = NamedValues(values, list(map(as_value, ignore_values))).table()
        palette = [entry.get("colour") or _colour(index, entry["name"]) for index, entry in enumerate(classes)]
        super().__init__(data_root, [Layer(DEFAULT_LAYER, list(values), palette)], bool(depth), **dataset_options)

    def list_samples(self) -> list[dict[str, Any]]:
        images, labels, depth = self.folders
        pairs = pair_files(Folders(self.root / images, self.root / labels, self.root / depth if depth else None))
        return list(map(self._info, self.split.select(pairs, lambda pair: pair.name)))

    def _info(self, pair: Pair) -> dict[str, Any]:
        depth = DepthFile(pair.depth, METRES_PER_UNIT[self.depth_unit]) if pair.depth else None
        files: TaskFiles = {DEFAULT_LAYER: LabelFile(pair.mask, self.table), DEPTH: depth}
        return sample_info(pair.name, pair.photo, {task: files[task] for task in self.tasks})


def _colour(index: int, name: str) -> Colour:
    """Red for the first class after the background, then hues as far as possible from those before."""
    if name == BACKGROUND:
        return CLEAR
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb((index - 1) * GOLDEN_RATIO % 1, 0.9, 1.0))
    return red, green, blue
