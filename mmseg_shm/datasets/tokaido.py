"""The Tokaido data set of railway viaducts (Narazaki et al., 2021), as downloaded.

``files_{train,test}.csv`` have the columns photo, component label, damage label, depth, focal length,
use-for-components and use-for-damage. ``files_puretex_{train,test}.csv`` have photo and damage label.
Paths are Windows paths below the root. Labels are a third of the photo's size and count classes from 1.
"""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from mmseg.registry import DATASETS

from mmseg_shm.datasets.base import LabelFile, LayeredDataset, check_choice, sample_info
from mmseg_shm.datasets.lists import Row, read_list
from mmseg_shm.datasets.splits import held_out
from mmseg_shm.errors import InputError
from mmseg_shm.layers import UNLABELLED, Layer

COMPONENTS = ("non_bridge", "slab", "beam", "column", "non_structural", "rail", "sleeper", "other")
DAMAGE = ("non_damage", "concrete_damage", "exposed_rebar")
LAYERS = {
    "component": Layer(
        "component",
        COMPONENTS,
        [
            (0, 0, 0),
            (0, 114, 255),
            (255, 160, 0),
            (0, 200, 110),
            (190, 90, 255),
            (255, 30, 30),
            (255, 240, 0),
            (0, 230, 230),
        ],
        means={"paper": COMPONENTS[:7], "competition": COMPONENTS[1:7]},
    ),
    "damage": Layer(
        "damage", DAMAGE, [(0, 0, 0), (255, 40, 40), (255, 230, 0)], means={"paper": DAMAGE, "competition": DAMAGE[1:]}
    ),
}
FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Entry(NamedTuple):
    """A photo, and for each layer that it is meant for, the label's path as the list spells it."""

    photo: str
    labels: dict[str, str]


@DATASETS.register_module()
class TokaidoDataset(LayeredDataset):
    """
    Args:
        layers: ``component``, ``damage`` or both. A photo is used if it is meant for any of them;
            damage includes the pure textures.
        split: ``train``, ``val``, ``trainval``, or ``test``, which has no labels.
        split_by: ``scene`` holds out whole viaducts. ``frame`` holds out single photos, as the paper
            appears to, so that validation sees viaducts that training saw.
    """

    def __init__(
        self,
        data_root: str,
        layers: Sequence[str] = ("component",),
        split: str = "train",
        split_by: str = "scene",
        val_share: float = 0.2,
        split_seed: int = 0,
        **dataset_options: Any,
    ) -> None:
        names = [layers] if isinstance(layers, str) else layers
        for name in names:
            check_choice("A layer", name, LAYERS)
        check_choice("split", split, ("train", "val", "trainval", "test"))
        check_choice("split_by", split_by, ("scene", "frame"))
        self.split, self.split_by, self.val_share, self.split_seed = split, split_by, val_share, split_seed
        super().__init__(data_root, [LAYERS[name] for name in names], **dataset_options)

    def entries(self) -> list[Entry]:
        """This split in the order of the lists: viaducts, then pure textures."""
        listed = "test" if self.split == "test" else "train"
        names = {layer.name for layer in self.layers}
        entries = self._in_split([_viaduct(row) for row in read_list(self.root / f"files_{listed}.csv", 7)])
        if "damage" in names:
            textures = read_list(self.root / f"files_puretex_{listed}.csv", 2)
            entries += self._in_split([Entry(row.cells[0], {"damage": row.cells[1]}) for row in textures])
        return [entry for entry in entries if names & entry.labels.keys()]

    def list_samples(self) -> list[dict[str, Any]]:
        tables = [{0: UNLABELLED, **{index + 1: index for index in range(len(layer.classes))}} for layer in self.layers]
        samples = []
        for entry in self.entries():
            paths = {} if self.split == "test" else entry.labels
            labels = [
                LabelFile(self._path(paths[layer.name]), table) if layer.name in paths else None
                for layer, table in zip(self.layers, tables, strict=True)
            ]
            photo = self._path(entry.photo)
            samples.append(sample_info(f"{photo.parent.name}/{photo.stem}", photo, self.layers, labels))
        return samples

    def _in_split(self, entries: list[Entry]) -> list[Entry]:
        """Split before the flags are applied, so that every task holds out the same scenes."""
        if self.split not in ("train", "val"):
            return entries
        validation = held_out(map(self._group, entries), self.val_share, self.split_seed)
        return [entry for entry in entries if (self._group(entry) in validation) == (self.split == "val")]

    def _group(self, entry: Entry) -> str:
        name = PureWindowsPath(entry.photo).stem
        scene = re.search(r"case\d+", name)
        return scene[0] if scene and self.split_by == "scene" else name

    def _path(self, listed: str) -> Path:
        return self.root / PureWindowsPath(listed).as_posix()


def _viaduct(row: Row) -> Entry:
    photo, component, damage, _depth, _focal_length, *flags = row.cells
    for flag in flags:
        if flag.lower() not in FLAGS:
            raise InputError(f"{row.place}: the flag {flag!r} is neither True nor False. Write one of those.")
    labels = zip(LAYERS, (component, damage), flags, strict=True)
    return Entry(photo, {layer: path for layer, path, flag in labels if FLAGS[flag.lower()]})
