"""Fixtures for every test. mmseg's wheel owns the package name ``tests``, so helpers are fixtures too."""

import numpy as np
import pytest
import torch
from hypothesis import settings
from mmengine import init_default_scope
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample

import mmseg_shm.plugin  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _seeded_in_mmseg_scope():
    init_default_scope("mmseg")
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(scope="session")
def tiny_model_config():
    """A MaskFormer-Swin small enough to train in a test, with nothing random in its forward pass."""

    def config(num_classes=3, window_size=7, **segmentor):
        backbone = dict(embed_dims=16, depths=[2, 2, 2, 2], num_heads=[1, 2, 4, 8], window_size=window_size)
        head = dict(feat_channels=64, num_queries=12, num_decoder_layers=2, feedforward_channels=96, dropout=0.0)
        return dict(
            type="MultiTaskSegmentor",
            backbone=dict(type="SHMSwinTransformer", drop_path_rate=0.0, **backbone),
            decode_head=dict(type="SHMMaskFormerHead", in_channels=[16, 32, 64, 128], num_classes=num_classes, **head),
            **segmentor,
        )

    return config


@pytest.fixture
def tiny_model(tiny_model_config):
    return lambda **options: MODELS.build(tiny_model_config(**options))


@pytest.fixture(scope="session")
def make_batch():
    """A data loader's batch of seeded noise photos, one for each (height, width) label map."""

    def batch(labels=(), size=None, **further_layers):
        generator = torch.Generator().manual_seed(1)
        sizes = [tuple(label.shape) for label in labels] or [size]
        samples = [SegDataSample(metainfo=dict(ori_shape=size, img_shape=size)) for size in sizes]
        fields = {"gt_sem_seg": labels, **{f"gt_sem_seg_{name}": maps for name, maps in further_layers.items()}}
        for field, maps in fields.items():
            for sample, label in zip(samples, maps, strict=False):
                setattr(sample, field, PixelData(data=label[None].clone()))
        photos = [torch.randint(256, (3, *size), generator=generator, dtype=torch.uint8) for size in sizes]
        return dict(inputs=photos, data_samples=samples)

    return batch


@pytest.fixture(scope="session")
def blocky_labels():
    def labels(classes, height, width):
        coarse = torch.tensor(classes)[torch.randint(len(classes), (height // 8 + 1, width // 8 + 1))]
        return coarse.repeat_interleave(8, 0).repeat_interleave(8, 1)[3 : height + 3, 1 : width + 1]

    return lambda classes, height, width: labels(classes, height + 8, width + 8)[:height, :width]
