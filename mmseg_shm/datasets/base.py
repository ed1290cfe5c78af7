"""What our data sets share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmcv.transforms import LoadImageFromFile
from mmengine.dataset import BaseDataset

from mmseg_shm.datasets.transforms.loading import LoadPhoto
from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.io.labels.depth import DepthFile
from mmseg_shm.io.labels.files import LabelFile
from mmseg_shm.layers import UNLABELLED, Layer, task_fields, task_names, to_metainfo

# Each layer's file by its name, then DEPTH's. None stands for labels that this photo lacks.
TaskFiles = Mapping[str, LabelFile | DepthFile | None]
# Packing a list saves workers memory, but mmengine then sweeps all of Python's objects, which takes half a second.
LEAST_SERIALISED = 1000


def sample_info(
    name: str, photo: Path, files: TaskFiles | None = None, focal_px: float | None = None
) -> dict[str, Any]:
    """What a pipeline starts from. ``name`` is unique in its data set, and names the sample's outputs.

    Args:
        focal_px: The focal length in the photo's pixels, if it is known.
    """
    files = files or {}
    label_files = dict(zip(task_fields("gt_seg_map", "gt_depth_map", files), files.values(), strict=True))
    return {"name": name, "img_path": str(photo), "label_files": label_files, "seg_fields": [], "focal_px": focal_px}


def choose_layers(names: Sequence[str], layers: Mapping[str, Layer]) -> list[Layer]:
    names = [names] if isinstance(names, str) else names  # --cfg-options layers=damage
    for name in names:
        check_choice("A layer", name, layers)
    return [layers[name] for name in names]


class LayeredDataset(BaseDataset):
    """Photos with label layers and perhaps depth, for pipelines that start with ``LoadImageFromFile, LoadLabels``.

    Args:
        dataset_options: Those of mmengine's ``BaseDataset``, such as ``pipeline`` and ``indices``.
    """

    # mmseg's confusion_matrix.py reads these, and METAINFO.
    ignore_index, reduce_zero_label = UNLABELLED, False

    def __init__(self, data_root: str, layers: Sequence[Layer], depth: bool, **dataset_options: Any) -> None:
        self.root = Path(data_root).expanduser()
        self.layers = list(layers)
        self.tasks = task_names(layers, depth)
        if not self.tasks:
            raise InputError(f"The {type(self).__name__} has nothing to load. Give it layers, or depth=True.")
        super().__init__(metainfo=to_metainfo(layers, depth), data_root=str(self.root), **dataset_options)
        self.METAINFO = self.metainfo

    @abstractmethod
    def list_samples(self) -> list[dict[str, Any]]:
        """The ``sample_info`` of every sample."""

    def load_data_list(self) -> list[dict[str, Any]]:
        samples = self.list_samples()
        if not samples:
            raise InputError(f"This split of {self.root} has no photo. Add data, or change the validation share.")
        if len(samples) < LEAST_SERIALISED:
            self.serialize_data = False
        return samples

    def full_init(self) -> None:
        # Configs name mmcv's loader, since mmseg's inferencer insists on it.
        steps = self.pipeline.transforms
        steps[:] = [LoadPhoto() if _is_plain_loader(step) else step for step in steps]
        super().full_init()


def _is_plain_loader(step: Any) -> bool:
    return type(step) is LoadImageFromFile and repr(step) == repr(LoadImageFromFile())
