"""Loads label layers and depth, and packs them for the model."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmengine.structures import PixelData
from mmseg.datasets import PackSegInputs
from mmseg.registry import TRANSFORMS

from mmseg_shm.imaging.resizing import resize_labels
from mmseg_shm.io.images import read_photo
from mmseg_shm.io.maps import check_same_aspect
from mmseg_shm.layers import NO_DEPTH, UNLABELLED

DEPTH_FIELD = "gt_depth_map"


def blank_value(field: str) -> np.generic:
    """What a pixel with no label holds in a pipeline's field."""
    return np.float32(NO_DEPTH) if field == DEPTH_FIELD else np.uint8(UNLABELLED)


class LoadPhoto(BaseTransform):
    """mmcv's ``LoadImageFromFile``, but it reads a photo as ``inspect`` does, and names one that is damaged."""

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        photo = read_photo(Path(results["img_path"]))
        return {**results, "img": photo, "img_shape": photo.shape[:2], "ori_shape": photo.shape[:2]}


@TRANSFORMS.register_module()
class LoadLabels(BaseTransform):
    """Loads every layer, and depth in metres, at the photo's own size. One with no file is wholly unlabelled.

    Reads ``label_files`` and, if the photo is loaded, ``ori_shape``. Writes ``gt_seg_map``,
    ``gt_seg_map_<layer>``, ``gt_depth_map``, ``seg_fields``, and ``depth_limits`` in metres.
    Does nothing to a sample with no labels, as at inference.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        files = results.get("label_files", {})
        loaded = {field: file.read() for field, file in files.items() if file}
        for field, file in files.items():
            size = results.get("ori_shape") or next(iter(loaded.values())).shape
            if file:
                check_same_aspect(file.path, loaded[field].shape, size, results.get("img_path"))
            results[field] = resize_labels(loaded[field], size) if file else np.full(size, blank_value(field))
            results["seg_fields"].append(field)
        if depth := files.get(DEPTH_FIELD):
            results["depth_limits"] = depth.offset, depth.farthest or float(loaded[DEPTH_FIELD].max())
        return results


@TRANSFORMS.register_module()
class PackLayers(PackSegInputs):
    """Also packs ``name``, ``zoom``, ``focal_px``, and each ``gt_seg_map_<layer>`` as ``gt_sem_seg_<layer>``."""

    def __init__(self) -> None:
        super().__init__()
        self.meta_keys: tuple[str, ...] = (*self.meta_keys, "name", "zoom", "focal_px")

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        packed = super().transform(results)
        for field in results.get("seg_fields", ()):
            if field.startswith("gt_seg_map_"):
                labels = PixelData(data=torch.from_numpy(results[field].astype(np.int64)[None]))
                setattr(packed["data_samples"], field.replace("gt_seg_map", "gt_sem_seg", 1), labels)
        return packed
