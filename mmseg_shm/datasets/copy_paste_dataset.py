"""Adds pasted samples to any mmseg data set."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.dataset import Compose
from mmseg.registry import DATASETS, TRANSFORMS

from mmseg_shm.datasets.pasted_folder import PastedFolder
from mmseg_shm.datasets.transforms.geometry import run_seeded_generator
from mmseg_shm.datasets.transforms.loading import LoadLabels, LoadPhoto

load_pasted = Compose([LoadPhoto(), LoadLabels()])


@DATASETS.register_module()
class CopyPasteDataset:
    """Holds every sample of ``dataset``, and then the pasted ones.

    Args:
        dataset: A data set whose pipeline only loads the photo and its labels.
        pipeline: The steps for every sample, pasted or not.
        copy_paste: A ``GroupedCopyPaste`` or None. Its samples are made anew each time that they are drawn.
        pasted_dir: A folder that ``mmseg-shm copy-paste`` wrote, whose samples are appended.
    """

    def __init__(
        self, dataset: dict, pipeline: Sequence[dict], copy_paste: dict | None = None, pasted_dir: str | None = None
    ) -> None:
        self.dataset = DATASETS.build(dataset)
        self.pipeline = Compose(pipeline)
        self.metainfo = self.dataset.metainfo
        self.copy_paste = TRANSFORMS.build(copy_paste) if copy_paste else None
        if self.copy_paste:
            self.copy_paste.find_pools(self.dataset)
        self.pasted: list[dict[str, Any]] = []
        if pasted_dir:
            folder = PastedFolder(Path(pasted_dir), self.metainfo)
            self.pasted = list(map(folder.info, range(folder.count_for(self.dataset))))
        self.stored_count = self.length = len(self.dataset) + len(self.pasted)
        if self.copy_paste and self.copy_paste.share == 1:
            self.stored_count = 0
        elif self.copy_paste:
            self.length = math.ceil(self.stored_count / (1 - self.copy_paste.share))

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < self.length:
            raise IndexError(index)
        if self.copy_paste and index >= self.stored_count:
            rng = run_seeded_generator()
            sample = self.copy_paste.make(self.dataset, self.copy_paste.draw(rng), rng)
        elif index >= len(self.dataset):
            sample = load_pasted({**self.pasted[index - len(self.dataset)], "seg_fields": []})
        else:
            sample = self.dataset[index]
        return self.pipeline(sample)
