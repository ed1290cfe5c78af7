"""Adds pasted samples to any mmseg data set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmcv.transforms import LoadImageFromFile
from mmengine.dataset import Compose
from mmseg.registry import DATASETS, TRANSFORMS

from mmseg_shm.datasets.pasted_folder import PastedFolder
from mmseg_shm.datasets.transforms.loading import LoadLabels

load_pasted = Compose([LoadImageFromFile(), LoadLabels()])


@DATASETS.register_module()
class CopyPasteDataset:
    """Unlike ``MultiImageMixDataset``, it finds the pools once, and decodes no photo that it then replaces.

    Args:
        dataset: A data set whose pipeline only loads the photo and its labels.
        pipeline: The steps for every sample, pasted or not.
        copy_paste: A ``GroupedCopyPaste`` that pastes during training, or None.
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

    def __len__(self) -> int:
        return len(self.dataset) + len(self.pasted)

    def __getitem__(self, index: int) -> Any:
        if index >= len(self.dataset):
            sample = load_pasted({**self.pasted[index - len(self.dataset)], "seg_fields": []})
        elif self.copy_paste and (pair := self.copy_paste.get_indices(self.dataset)):
            sample = self.copy_paste({"mix_results": [self.dataset[other] for other in pair]})
        else:
            sample = self.dataset[index]
        return self.pipeline(sample)
