"""What our data sets share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
from mmengine.dataset import BaseDataset

from mmseg_shm.datasets.labels.masks import ClassTable
from mmseg_shm.errors import InputError
from mmseg_shm.images import read_photo
from mmseg_shm.layers import Layer, layer_fields, to_metainfo


class LabelFile(NamedTuple):
    path: Path
    table: ClassTable


def sample_info(name: str, photo: Path, layers: Sequence[Layer], labels: Sequence[LabelFile | None]) -> dict[str, Any]:
    """What a pipeline starts from. ``name`` is unique in its data set, and names the sample's outputs."""
    info: dict[str, Any] = {"name": name, "img_path": str(photo), "seg_fields": []}
    if any(labels):
        fields = layer_fields("gt_seg_map", (layer.name for layer in layers))
        info["label_files"] = dict(zip(fields, labels, strict=True))
    return info


def check_choice(option: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {value!r}. Choose from {', '.join(choices)}.")


class LayeredDataset(BaseDataset):
    """A data set of photos with label layers, for pipelines that start with ``LoadImageFromFile, LoadLabels``.

    Args:
        dataset_options: Those of mmengine's ``BaseDataset``, such as ``pipeline`` and ``indices``.
    """

    def __init__(self, data_root: str, layers: Sequence[Layer], **dataset_options: Any) -> None:
        self.root = Path(data_root).expanduser()
        self.layers = list(layers)
        super().__init__(metainfo=to_metainfo(layers), data_root=str(self.root), **dataset_options)

    @abstractmethod
    def list_samples(self) -> list[dict[str, Any]]:
        """The ``sample_info`` of every sample."""

    def load_data_list(self) -> list[dict[str, Any]]:
        samples = self.list_samples()
        if not samples:
            raise InputError(f"This split of {self.root} has no photo. Add data, or change the validation share.")
        return samples

    def prepare_data(self, idx: int) -> Any:
        info = self.get_data_info(idx)
        try:
            return self.pipeline(info)
        except (AssertionError, OSError, cv2.error):
            # mmseg's inferencer insists on mmcv's loader, whose errors do not explain a bad photo.
            read_photo(Path(info["img_path"]))
            raise
