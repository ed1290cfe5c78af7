"""The contenders that load, score and draw. Each function returns the work to time, which returns its answer."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.structures import PixelData
from mmseg.evaluation import IoUMetric
from mmseg.registry import DATASETS
from mmseg.structures import SegDataSample
from mmseg.visualization import SegLocalVisualizer

from mmseg_shm.configs import load_config
from mmseg_shm.datasets.offline_paste import OfflinePaste
from mmseg_shm.datasets.tokaido_format import LAYERS
from mmseg_shm.evaluation.metric import SHMMetric
from mmseg_shm.imaging.pictures import task_picture
from mmseg_shm.layers import to_metainfo
from mmseg_shm.synthetic.tokaido import write_tokaido

CONFIG = "maskformer_swin-t_8xb2-160k_tokaido-component-540x960"
SAMPLES = 100
LAYER = LAYERS["component"]


def prepare(case: str, settings: Namespace) -> None:
    if not (root := settings.folder / "tokaido").exists():
        write_tokaido(root, scenes=3, frames=8, test_scenes=0, textures=0, width=settings.width)
        job = OfflinePaste(_training_settings(settings), seed=0)
        job.write(settings.folder / "pasted", job.count_by_config())


def samples(contender: str, settings: Namespace) -> Callable[[], None]:
    """SAMPLES training samples on one core. Stock's have no copy-paste."""
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    data, width = _training_settings(settings), settings.width
    data.update({} if contender == "ours" else {"copy_paste": None})
    data.update({"pasted_dir": str(settings.folder / "pasted")} if "offline" in contender else {})
    dataset = DATASETS.build(data)
    crop = dataset.pipeline.transforms[0].crop_size = (width * 9 // 32, width // 2)
    stock = Compose(
        [
            dict(type="LoadImageFromFile"),
            dict(type="LoadAnnotations"),
            dict(type="RandomResize", scale=(width, width * 9 // 16), ratio_range=(0.5, 2.0), keep_ratio=True),
            dict(type="RandomCrop", crop_size=crop),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PhotoMetricDistortion"),
            dict(type="PackSegInputs"),
        ]
    )

    def stock_sample(index: int) -> Any:
        info = dataset.dataset.get_data_info(index)
        return stock(dict(info, seg_map_path=str(info["label_files"]["gt_seg_map"].path), reduce_zero_label=True))

    def work() -> None:
        np.random.seed(0)  # noqa: NPY002
        for number in range(SAMPLES):
            (stock_sample if contender == "stock" else dataset.__getitem__)(number % len(dataset))

    return work


def score(contender: str, settings: Namespace) -> Callable[[], float]:
    result = _result(settings)[1].to_dict()
    metric = IoUMetric() if contender == "stock" else SHMMetric()
    metric.dataset_meta = to_metainfo([LAYER], False)

    def work() -> float:
        metric.process({}, [result])
        counts = metric.results.pop()
        return float(counts[0].sum() if contender == "stock" else counts[LAYER.name].trace())

    return work


def draw(contender: str, settings: Namespace) -> Callable[[], None]:
    """The prediction over the photo, with the names of its classes."""
    photo, result = _result(settings)
    visualizer = SegLocalVisualizer()
    visualizer.dataset_meta = to_metainfo([LAYER], False)

    def work() -> None:
        if contender == "stock":
            visualizer.add_datasample("result", photo, result, draw_gt=False)
        else:
            task_picture(photo, [LAYER], LAYER.name, result.pred_sem_seg.data[0].byte().numpy())

    return work


def _training_settings(settings: Namespace) -> Any:
    config = load_config(CONFIG, {"train_dataloader.dataset.dataset.split": "trainval"}, settings.folder / "tokaido")
    return config.train_dataloader.dataset


def _result(settings: Namespace) -> tuple[np.ndarray, SegDataSample]:
    """A photo, and a prediction that is its truth moved by a few pixels."""
    sample = DATASETS.build(_training_settings(settings).dataset)[0]
    truth = torch.from_numpy(sample["gt_seg_map"])[None].long()
    prediction = truth.where(truth < len(LAYER.classes), 0).roll(5, 2)
    return sample["img"], SegDataSample(gt_sem_seg=PixelData(data=truth), pred_sem_seg=PixelData(data=prediction))
