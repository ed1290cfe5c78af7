"""The Tokaido data set, as downloaded."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from mmseg.registry import DATASETS

from mmseg_shm.datasets.base import LayeredDataset, choose_layers, sample_info
from mmseg_shm.datasets.splits import Split
from mmseg_shm.datasets.tokaido_format import FARTHEST_DEPTH, LAYERS, NEAREST_DEPTH
from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.io.images import shown_size
from mmseg_shm.io.labels.depth import DepthFile
from mmseg_shm.io.labels.files import LabelFile
from mmseg_shm.io.lists import Row, read_list
from mmseg_shm.layers import DEPTH, UNLABELLED

DEPTH_STEP = (FARTHEST_DEPTH - NEAREST_DEPTH) / 65535
TABLES = {
    name: {0: UNLABELLED, **{index + 1: index for index in range(len(layer.classes))}} for name, layer in LAYERS.items()
}
FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Entry(NamedTuple):
    """A photo, and for each task that it is meant for, the label's path as the list spells it."""

    photo: str
    labels: dict[str, str]
    focal_mm: float | None = None

    @property
    def name(self) -> str:
        photo = PureWindowsPath(self.photo)
        return Path(photo.parent.name.strip("."), photo.stem).as_posix()


@DATASETS.register_module()
class TokaidoDataset(LayeredDataset):
    """Rendered railway viaducts with their components, damage and depth.

    Files:
        ``files_{train,test}.csv`` have the columns photo, component label, damage label, depth, focal length in mm,
        use-for-components and use-for-damage. ``files_puretex_{train,test}.csv`` have photo and damage label.
        Paths are Windows paths below the root. Photos are 1920x1080. Labels are 640x360 and count classes from 1.

    Classes:
        ``component``: non_bridge, slab, beam, column, non_structural, rail, sleeper, other.
        ``damage``: non_damage, concrete_damage, exposed_rebar.

    Citation:
        Narazaki et al., Mechanical Systems and Signal Processing 160:107850, 2021.

    Args:
        layers: ``component``, ``damage`` or both. A photo is used if it is meant for any of them;
            damage includes the pure textures.
        depth: Whether to load depth, which every photo of a viaduct has.
        split: ``train``, ``val``, ``trainval``, or ``test``, which has no labels.
        split_by: ``scene`` holds out whole viaducts. ``frame`` holds out single photos, as the paper
            appears to, so that validation sees viaducts that training saw.
        sensor_mm: The sensor's width, which the data set does not state.
    """

    FIRST_CLASS_ID = 1
    SUBMISSION_SIZE = (360, 640)

    def __init__(
        self,
        data_root: str,
        layers: Sequence[str] = ("component",),
        depth: bool = False,
        split: str = "train",
        split_by: str = "scene",
        val_share: float = 0.2,
        split_seed: int = 0,
        sensor_mm: float = 36.0,
        **dataset_options: Any,
    ) -> None:
        check_choice("split_by", split_by, ("scene", "frame"))
        self.split, self.split_by = Split(split, val_share, split_seed), split_by
        self.sensor_mm = sensor_mm
        super().__init__(data_root, choose_layers(layers, LAYERS), depth, **dataset_options)

    def entries(self) -> list[Entry]:
        """This split in the order of the lists: viaducts, then pure textures."""
        listed = "test" if self.split.is_test else "train"
        lists = [[_viaduct(row) for row in read_list(self.root / f"files_{listed}.csv", 7)]]
        if "damage" in self.tasks:
            textures = read_list(self.root / f"files_puretex_{listed}.csv", 2)
            lists.append([Entry(row.cells[0], {"damage": row.cells[1]}) for row in textures])
        # Split before the flags are applied, so that every task holds out the same scenes.
        entries = (entry for listed_entries in lists for entry in self.split.select(listed_entries, self._group))
        return [entry for entry in entries if entry.labels.keys() & set(self.tasks)]

    def list_samples(self) -> list[dict[str, Any]]:
        samples, width = [], 0
        for entry in self.entries():
            files = {} if self.split.is_test else {task: self._file(task, entry) for task in self.tasks}
            photo, focal_px = self._path(entry.photo), None
            if entry.focal_mm and DEPTH in self.tasks:
                width = width or shown_size(photo)[1]  # All viaducts' photos have one size.
                focal_px = entry.focal_mm / self.sensor_mm * width
            samples.append(sample_info(entry.name, photo, files, focal_px))
        return samples

    def submission_ids(self) -> dict[str, dict[str, str]]:
        entries = self.entries()
        return {
            name: {entry.name: entry.labels[name].removesuffix(".bmp") for entry in entries if name in entry.labels}
            for name in (layer.name for layer in self.layers)
        }

    def _file(self, task: str, entry: Entry) -> LabelFile | DepthFile | None:
        if task not in entry.labels:
            return None
        path = self._path(entry.labels[task])
        return (
            DepthFile(path, DEPTH_STEP, NEAREST_DEPTH, FARTHEST_DEPTH)
            if task == DEPTH
            else LabelFile(path, TABLES[task])
        )

    def _group(self, entry: Entry) -> str:
        name = PureWindowsPath(entry.photo).stem
        scene = re.search(r"case\d+", name)
        return scene[0] if scene and self.split_by == "scene" else name

    def _path(self, listed: str) -> Path:
        return self.root / PureWindowsPath(listed).as_posix()


def _viaduct(row: Row) -> Entry:
    photo, component, damage, depth, focal_length, *flags = row.cells
    for flag in flags:
        if flag.lower() not in FLAGS:
            raise InputError(f"{row.place}: the flag {flag!r} is neither True nor False. Write one of those.")
    labels = zip(LAYERS, (component, damage), flags, strict=True)
    files = {layer: path for layer, path, flag in labels if FLAGS[flag.lower()]}
    try:
        focal_mm = float(focal_length.replace(",", "."))
    except ValueError as error:
        raise InputError(f"{row.place}: the focal length {focal_length!r} is no number. Mend the row.") from error
    return Entry(photo, files | {DEPTH: depth}, focal_mm)
