"""A user's own data: photos, with labels and perhaps depth under the same names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mmseg.registry import DATASETS

from mmseg_shm.datasets.base import LayeredDataset, sample_info
from mmseg_shm.datasets.splits import Split
from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.io.camera import read_camera
from mmseg_shm.io.images import shown_size
from mmseg_shm.io.labels.classes import NamedValues
from mmseg_shm.io.labels.depth import METRES_PER_UNIT, DepthFile
from mmseg_shm.io.labels.files import LabelFile
from mmseg_shm.io.labels.masks import ClassTable, as_value
from mmseg_shm.io.pairing import Folders, Pair, pair_files
from mmseg_shm.kinds import DEFECT, KINDS, with_kinds
from mmseg_shm.layers import DEPTH, UNLABELLED, UNSETTLED


@DATASETS.register_module()
class FolderDataset(LayeredDataset):
    """A user's photos in one folder, with their labels in another or the same.

    Args:
        images, labels, depth: Folders, absolute or below ``data_root``. ``labels`` holds masks, LabelMe
            files or YOLO's, or is a COCO or CVAT file.
        listed: A text file with the names of the photos to use, as Pascal VOC has.
        classes: ``dict(name=..., values=[...], kind=...)`` for each class, with an optional ``colour``. With no
            ``kind``, the name decides, or else the class is a ``defect``.
            A value is a mask's grey level, palette index or (R, G, B) colour, or a shape's label. Undrawn pixels are 0.
        values: By name, in place of those in ``classes``, for one of several sources. A class with none is unlabelled,
            unless the background alone has values: then the photos show no other class.
        ignore_values: Values that mean "unlabelled". Any other value is an error.
        overlapping: Each class after the first, the background, is a layer of its own.
        unlabelled: What a photo with no labels is: an ``error``, one to ``skip``, or all ``background``.
        depth_unit: ``mm``, ``cm`` or ``m``: what 1 in a depth file stands for.
        focal_mm, sensor_mm: The lens that depth is learnt with, in place of the photos' EXIF tags.
        split: ``trainval`` for all photos, or the ``train`` or ``val`` side of a seeded split by ``val_share``.
        held_out: The names of the ``val`` side, in place of the seeded split.
    """

    def __init__(
        self,
        data_root: str,
        images: str,
        labels: str,
        classes: Sequence[Mapping[str, Any]],
        ignore_values: Sequence[Any] = (),
        overlapping: bool = False,
        unlabelled: str = "error",
        listed: str | None = None,
        depth: str | None = None,
        depth_unit: str | None = None,
        focal_mm: float | None = None,
        sensor_mm: float | None = None,
        split: str = "trainval",
        val_share: float = 0.1,
        split_seed: int = 0,
        held_out: Sequence[str] | None = None,
        values: Mapping[str, Sequence[Any]] | None = None,
        **dataset_options: Any,
    ) -> None:
        if depth:
            check_choice("depth_unit", depth_unit, METRES_PER_UNIT)
        self.paths, self.depth_unit, self.unlabelled = (images, labels, depth, listed), str(depth_unit), unlabelled
        self.lens = focal_mm, sensor_mm
        self.split, self.held_out = Split(split, val_share, split_seed), held_out
        by_name = {
            entry["name"]: list(map(as_value, entry["values"] if values is None else values.get(entry["name"], ())))
            for entry in classes
        }
        if len(by_name) < len(classes) or len(by_name) >= UNLABELLED:
            raise InputError(f"The config's classes need distinct names, and at most {UNLABELLED - 1} of them.")
        named = NamedValues(by_name, list(map(as_value, ignore_values)), overlapping)
        self.tables: list[ClassTable | None] = list(named.tables())
        if overlapping and any(list(by_name.values())[1:]):
            self.tables = [table if 1 in table.values() else None for table in named.tables()]
        for entry in classes:
            check_choice(f"The kind of {entry['name']}", entry.get("kind", DEFECT), KINDS)
        whole = named.whole_layer([entry.get("colour") for entry in classes])
        whole = replace(whole, kinds=[entry.get("kind", UNSETTLED) for entry in classes])
        layers = named.split(with_kinds(whole, unknown=DEFECT))
        super().__init__(data_root, layers, bool(depth), **dataset_options)

    def list_samples(self) -> list[dict[str, Any]]:
        images, labels, *optional = self.paths
        others = (self.root / path if path else None for path in optional)
        pairs, self.skipped = pair_files(Folders(self.root / images, self.root / labels, *others), self.unlabelled)
        if self.held_out is None or self.split.name not in ("train", "val"):
            return list(map(self._info, self.split.select(pairs, lambda pair: pair.name)))
        held_out = set(self.held_out)
        return [self._info(pair) for pair in pairs if (pair.name in held_out) == (self.split.name == "val")]

    def _info(self, pair: Pair) -> dict[str, Any]:
        files: dict[str, LabelFile | DepthFile | None] = {
            layer.name: LabelFile(pair.labels.path, table, pair.labels) if table else None
            for layer, table in zip(self.layers, self.tables, strict=True)
        }
        if DEPTH in self.tasks:
            files[DEPTH] = DepthFile(pair.depth, METRES_PER_UNIT[self.depth_unit]) if pair.depth else None
        focal_px = None
        if pair.depth:
            focal_px = read_camera(pair.photo).with_lens(*self.lens).focal_px(shown_size(pair.photo))
        return sample_info(pair.name, pair.photo, files, focal_px)
