"""A folder of pasted samples: ``images/``, ``labels/`` and a manifest of where they came from."""

import hashlib
import json
from pathlib import Path
from typing import Any

from mmseg_shm.datasets.base import sample_info
from mmseg_shm.errors import InputError
from mmseg_shm.io.files import write_text
from mmseg_shm.io.images import write_picture
from mmseg_shm.io.labels.depth import DepthFile
from mmseg_shm.io.labels.files import LabelFile
from mmseg_shm.io.maps import map_path, write_maps
from mmseg_shm.layers import DEPTH, UNLABELLED, layers_of, task_fields, tasks_of

MANIFEST = "manifest.json"
AS_WRITTEN = {index: index for index in range(UNLABELLED + 1)}


def fingerprint(dataset: Any) -> str:
    """Stands for a data set's classes, and the names and sizes of its files, wherever its root folder is."""
    names = []
    for info in map(dataset.get_data_info, range(len(dataset))):
        labels = [file.path for file in info.get("label_files", {}).values() if file]
        paths = map(Path, filter(None, [info["img_path"], info.get("seg_map_path"), *labels]))
        names += [(path.name, path.stat().st_size) for path in paths]
    classes = [list(layer.classes) for layer in layers_of(dataset.metainfo)]
    return hashlib.sha256(json.dumps([tasks_of(dataset.metainfo), classes, names]).encode()).hexdigest()


class PastedFolder:
    def __init__(self, root: Path, metainfo: dict[str, Any]) -> None:
        self.root, self.layers, self.tasks = root, layers_of(metainfo), tasks_of(metainfo)

    def manifest(self) -> dict[str, Any] | None:
        path = self.root / MANIFEST
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else None
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged. Write the pasted images to a new folder.") from error

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        write_text(self.root / MANIFEST, json.dumps(manifest, indent=2) + "\n")

    def has(self, number: int) -> bool:
        return self._photo(number).is_file()

    def write(self, number: int, sample: dict[str, Any]) -> None:
        """The photo goes last, so a sample that has one is whole."""
        fields = task_fields("gt_seg_map", "gt_depth_map", self.tasks)
        maps = {task: sample[field] for task, field in zip(self.tasks, fields, strict=True)}
        write_maps(self.root / "labels", f"{number:06}", self.layers, maps)
        write_picture(self._photo(number), sample["img"])

    def info(self, number: int) -> dict[str, Any]:
        def file(task: str) -> LabelFile | DepthFile:
            path = map_path(self.root / "labels", self.tasks, task, f"{number:06}")
            return DepthFile(path, step=1.0) if task == DEPTH else LabelFile(path, AS_WRITTEN)

        return sample_info(f"pasted/{number:06}", self._photo(number), {task: file(task) for task in self.tasks})

    def count_for(self, dataset: Any) -> int:
        """The number of samples, once it is sure that they are complete and were made from ``dataset``."""
        manifest = self.manifest()
        if manifest is None or not all(map(self.has, range(manifest["count"]))):
            raise InputError(
                f"{self.root} holds no complete set of pasted images. Run mmseg-shm copy-paste to finish it."
            )
        if manifest["dataset"] != fingerprint(dataset):
            raise InputError(
                f"{self.root} was made from other training photos or labels, so it may show validation photos. "
                "Run mmseg-shm copy-paste again, into a new folder."
            )
        return int(manifest["count"])

    def _photo(self, number: int) -> Path:
        return self.root / "images" / f"{number:06}.png"
