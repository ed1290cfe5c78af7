"""The QuakeCity data set, as downloaded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmseg.registry import DATASETS

from mmseg_shm.datasets.base import LayeredDataset, choose_layers, sample_info
from mmseg_shm.datasets.quakecity_format import FARTHEST_DEPTH, IGNORE_COLOURS, IGNORE_INDEX, LAYERS, NEAREST_DEPTH
from mmseg_shm.datasets.splits import Split
from mmseg_shm.errors import check_choice
from mmseg_shm.io.labels.depth import DepthFile
from mmseg_shm.io.labels.files import LabelFile
from mmseg_shm.io.labels.masks import ClassTable, as_value
from mmseg_shm.io.lists import read_list
from mmseg_shm.layers import DEPTH, UNLABELLED, Layer

FRAME_DIGITS = 4
DEPTH_STEP = (FARTHEST_DEPTH - NEAREST_DEPTH) / 255


@DATASETS.register_module()
class QuakeCityDataset(LayeredDataset):
    """Rendered buildings after an earthquake, with their components, damage, damage states and depth.

    Files:
        ``train.csv`` and ``test.csv`` hold one file name a line. ``image/`` has all photos, 1920x1080, and
        ``label/<map>/`` has each training photo's five masks and its depth, under the same name.
        The lens is not stated.

    Classes:
        ``component``: wall, beam, column, window_frame, window_pane, balcony, slab, ignore.
        ``crack``, ``spall`` and ``rebar``: without and with it. ``ds``: undamaged, light, moderate, severe.

    Citation:
        Hoskere, Narazaki and Spencer, Sensors 22(2):532, 2022.

    Args:
        layers: Any of ``component``, ``crack``, ``spall``, ``rebar`` and ``ds`` (damage state).
        depth: Whether to load depth.
        split: ``train``, ``val``, ``trainval``, or ``test``, which has no labels.
        split_by: ``flight`` holds out whole flights. ``frame`` holds out single photos, as the paper
            appears to, so that validation sees neighbours of training photos.
    """

    FIRST_CLASS_ID = 0
    SUBMISSION_SIZE = None

    def __init__(
        self,
        data_root: str,
        layers: Sequence[str] = ("component",),
        depth: bool = False,
        split: str = "train",
        split_by: str = "flight",
        val_share: float = 0.1,
        split_seed: int = 0,
        **dataset_options: Any,
    ) -> None:
        check_choice("split_by", split_by, ("flight", "frame"))
        self.split, self.split_by = Split(split, val_share, split_seed), split_by
        super().__init__(data_root, choose_layers(layers, LAYERS), depth, **dataset_options)

    def names(self) -> list[str]:
        """This split's file names, in the order of the list."""
        rows = read_list(self.root / ("test.csv" if self.split.is_test else "train.csv"), 1)
        return self.split.select([row.cells[0] for row in rows], self._group)

    def list_samples(self) -> list[dict[str, Any]]:
        # The data set's readme spells the folder one way, and its download the other.
        folder = self.root / ("labels" if (self.root / "labels").is_dir() else "label")
        tables = {layer.name: _table(layer) for layer in self.layers}

        def file(task: str, name: str) -> LabelFile | DepthFile:
            path = folder / task / name
            return (
                DepthFile(path, DEPTH_STEP, NEAREST_DEPTH, FARTHEST_DEPTH)
                if task == DEPTH
                else LabelFile(path, tables[task])
            )

        tasks = [] if self.split.is_test else self.tasks
        return [
            sample_info(Path(name).stem, self.root / "image" / name, {task: file(task, name) for task in tasks})
            for name in self.names()
        ]

    def submission_ids(self) -> dict[str, dict[str, str]]:
        ids = {Path(name).stem: name for name in self.names()}
        return {layer.name: ids for layer in self.layers}

    def _group(self, name: str) -> str:
        stem = Path(name).stem
        return stem[:-FRAME_DIGITS] if self.split_by == "flight" else stem


def _table(layer: Layer) -> ClassTable:
    """Palette indices, and the colours too for copies that were saved again as RGB."""
    ignored = len(layer.classes) - 1 if layer.name == "component" else UNLABELLED
    table: dict[Any, int] = {index: index for index in range(len(layer.classes)) if index != ignored}
    table.update((as_value(colour), index) for index, colour in enumerate(layer.palette))
    if layer.name in IGNORE_COLOURS:
        table.update({IGNORE_INDEX: ignored, as_value(IGNORE_COLOURS[layer.name]): ignored})
    return table
