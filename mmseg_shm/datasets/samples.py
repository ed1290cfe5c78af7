"""Takes a data sample's layers and depth out as arrays, by task name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmseg_shm.layers import DEPTH, task_fields, tasks_of


def predictions(sample: Any, metainfo: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """uint8 class indices for each layer and float32 metres for depth, each (height, width)."""
    return _arrays(sample, "pred", metainfo)


def truths(sample: Any, metainfo: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """As ``predictions``; empty for a sample with no labels."""
    return _arrays(sample, "gt", metainfo)


def sample_name(sample: Any) -> str:
    """The unique name that our data sets give a sample; stock ones give only its path."""
    return sample.get("name") or Path(sample.get("img_path")).stem


def _arrays(sample: Any, kind: str, metainfo: Mapping[str, Any]) -> dict[str, np.ndarray]:
    tasks = tasks_of(metainfo)
    fields = zip(tasks, task_fields(f"{kind}_sem_seg", f"{kind}_depth_map", tasks), strict=True)
    # ``get`` serves both a data sample and the dict that mmengine makes of it for a metric.
    tensors = {task: sample.get(field).get("data") for task, field in fields if field in sample}
    return {
        task: (tensor.float() if task == DEPTH else tensor.byte()).reshape(tensor.shape[-2:]).cpu().numpy()
        for task, tensor in tensors.items()
    }
