"""Fixtures for every test. mmseg's wheel owns the package name ``tests``, so helpers are fixtures too."""

import functools
import logging
import os
import re
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import mmengine.config.config
import numpy as np
import pytest
import torch
from hypothesis import settings
from mmengine import init_default_scope
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from yapf.yapflib.yapf_api import FormatCode

import mmseg_shm.plugin  # noqa: F401
from mmseg_shm.cli.app import main
from mmseg_shm.configs import load_config
from mmseg_shm.engine.work_folder import newest_checkpoint
from mmseg_shm.inference.opening import open_model
from mmseg_shm.io.images import read_photo
from mmseg_shm.synthetic.quakecity import write_quakecity
from mmseg_shm.synthetic.tokaido import write_tokaido
from mmseg_shm.weights.checkpoints import read_checkpoint

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
logging.raiseExceptions = False  # mmengine's global logger outlives the output stream that a test captured.


@functools.cache
def _formatted(text, style):
    return FormatCode(text, style_config=dict(style))


# A run formats its config anew for its log and each checkpoint, which is a tenth of a short one.
mmengine.config.config.FormatCode = lambda text, style_config: _formatted(text, tuple(style_config.items()))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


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

    def batch(labels=(), size=None, depth=(), **further_layers):
        generator = torch.Generator().manual_seed(1)
        sizes = [tuple(label.shape) for label in labels or depth] or [size]
        samples = [SegDataSample(metainfo=dict(ori_shape=size, img_shape=size)) for size in sizes]
        fields = {
            "gt_sem_seg": labels,
            "gt_depth_map": depth,
            **{f"gt_sem_seg_{name}": maps for name, maps in further_layers.items()},
        }
        for field, maps in fields.items():
            for sample, label in zip(samples, maps, strict=False):
                setattr(sample, field, PixelData(data=label[None].clone()))
        photos = [torch.randint(256, (3, *size), generator=generator, dtype=torch.uint8) for size in sizes]
        return dict(inputs=photos, data_samples=samples)

    return batch


@pytest.fixture(scope="session")
def blocky_labels():
    """A (height, width) map of the given classes, in blocks that do not line up with the model's strides."""

    def labels(classes, height, width):
        coarse = torch.tensor(classes)[torch.randint(len(classes), (height // 8 + 2, width // 8 + 2))]
        return coarse.repeat_interleave(8, 0).repeat_interleave(8, 1)[3 : height + 3, 1 : width + 1]

    return labels


@pytest.fixture(scope="session")
def tokaido_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("tokaido")
    write_tokaido(root, scenes=5, frames=6, test_scenes=1, textures=5, width=192)
    return root


@pytest.fixture(scope="session")
def quakecity_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("quakecity")
    write_quakecity(root, flights=3, frames=4, test_flights=1, width=128)
    return root


@pytest.fixture(scope="session")
def real_data():
    """The folder of a real data set. Tests that need one skip where ``../shared/data`` does not hold it."""

    def folder(name):
        path = Path(os.environ.get("MMSEG_SHM_REAL_DATA", Path(__file__).parents[2] / "shared/data")) / name
        return path if path.is_dir() else pytest.skip(f"{name} is not at hand")

    return folder


@pytest.fixture(scope="session")
def quick_config(tmp_path_factory, tokaido_root, quakecity_root):
    """Writes a shipped config, or a user's, cut down to a few steps from random weights on the rendered data."""

    def write(name, **options):
        root = tokaido_root if "tokaido" in str(name) else quakecity_root if "quakecity" in str(name) else None
        config = load_config(str(name), data_root=root)
        config.model.pretrained = None
        config.default_hooks.logger.interval = 1
        config.default_hooks.checkpoint.interval = 2
        if "max_epochs" in config.train_cfg:
            config.train_cfg.update(max_epochs=1, val_interval=1)
        else:
            config.train_cfg.update(max_iters=4, val_interval=4)
        config.train_dataloader.batch_size = 2
        for loader in filter(None, (config.train_dataloader, config.val_dataloader, config.test_dataloader)):
            loader.num_workers = 0
        config.merge_from_dict(options)
        path = tmp_path_factory.mktemp("config") / Path(config.filename).name
        path.write_text(config.pretty_text)
        return path

    return write


@pytest.fixture(scope="session")
def run_cli():
    """Runs ``mmseg-shm`` in this process, and expects it to succeed."""

    def run(*arguments):
        assert main(list(map(str, arguments))) == 0

    return run


@pytest.fixture
def cli_error(capsys):
    """Runs ``mmseg-shm``, expects it to fail without a traceback, and returns what it said."""

    def run(*arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 1
        message = capsys.readouterr().err
        assert "Traceback" not in message
        return message

    return run


@pytest.fixture(scope="session")
def start_program(tmp_path_factory):
    """Starts a program as a user would with the environment activated."""
    started = []

    def start(*command, **variables):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "OMP_NUM_THREADS": "1", "PORT": str(port), **variables}
        output = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        folder = tmp_path_factory.mktemp("cwd")
        started.append(subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, **output))
        return started[-1]

    yield start
    for program in started:
        program.terminate()


@pytest.fixture(scope="session")
def run_program(start_program):
    """Expects a program to succeed, and returns its output."""

    def run(*command, **variables):
        program = start_program(*command, **variables)
        output = program.communicate()[0]
        assert program.returncode == 0, output[-5000:]
        return output

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory, quick_config, run_cli):
    """The config, work folder and last checkpoint of a few steps of training. Each config trains once."""

    @functools.cache
    def train(name="maskformer_tiny_tokaido-component"):
        config, work_dir = quick_config(name), tmp_path_factory.mktemp("run")
        run_cli("train", config, "--work-dir", work_dir)
        return SimpleNamespace(config=config, work_dir=work_dir, checkpoint=newest_checkpoint(work_dir))

    return train


@pytest.fixture(scope="session")
def with_varied_answers(tmp_path_factory):
    """A copy of a checkpoint that predicts several classes in each layer of a photo.

    A few steps of training leave one class everywhere, and two such models agree whatever else is wrong.
    """

    @functools.cache
    def copy(checkpoint, photo):
        segmenter, pixels = open_model(checkpoint, "cpu"), read_photo(photo)
        model = segmenter.network.graph.model
        norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
        for norm in norms:  # Their statistics are still the initial ones.
            norm.train().momentum = 1.0
        segmenter(pixels)
        model.eval()
        for seed in range(10):
            torch.manual_seed(seed)
            _spread_the_classes(model, functools.partial(segmenter, pixels))
            maps = segmenter(pixels).maps
            if all(
                np.bincount(maps[one.name].ravel()).max() < 0.9 * pixels[..., 0].size for one in segmenter.card.layers
            ):
                break
        else:
            pytest.fail("the model still predicts one class")
        saved, path = read_checkpoint(checkpoint), tmp_path_factory.mktemp("varied") / checkpoint.name
        torch.save({**saved, "state_dict": model.state_dict()}, path)
        return path

    return copy


@torch.no_grad()
def _spread_the_classes(model, predict):
    """Gives the head's last layers random weights, scaled so that each output is centred and varies."""
    last_layers = re.compile(r"aggregate\.\d\.predict|conv_seg|cls_embed|mask_embed\.4|refinement\.3")

    def standardise(layer, inputs, output):
        values = output.movedim(1, -1) if isinstance(layer, torch.nn.Conv2d) else output[-1]
        values = values.flatten(0, -2)
        scale = 3 / values.std(0).clamp(min=1e-6)
        layer.bias.sub_(values.mean(0)).mul_(scale)
        layer.weight.transpose(0, -1).mul_(scale)

    for name, module in model.decode_head.named_modules():
        if name == "query_embed":
            module.weight.normal_(std=5)
        if last_layers.fullmatch(name):
            module.weight.normal_()
            with module.register_forward_hook(standardise):
                predict()
