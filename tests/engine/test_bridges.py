"""The plugin works on today's Python, and leaves the program that imports it as it was."""

import sys

import pytest

HOST_PROGRAM = """
import argparse, pickle, pkgutil, sys
import numpy, torch, torch._dynamo  # It adds a safe global of its own.
from mmengine import DefaultScope
from mmengine.runner import CheckpointLoader
from PIL import Image

def settings():
    return (
        Image.MAX_IMAGE_PIXELS,
        DefaultScope.get_current_instance().scope_name,
        dict(CheckpointLoader._schemes),
        set(torch.serialization.get_safe_globals()),
        hasattr(pkgutil, "find_loader"),
    )

Image.MAX_IMAGE_PIXELS = 100
DefaultScope.get_instance("own", scope_name="mmdet")
torch.serialization.add_safe_globals([argparse.Namespace, numpy.ndarray])
before = settings()

import mmseg_shm.plugin
mmseg_shm.Inspector(sys.argv[1])(sys.argv[2])
assert settings() == before, [one ^ other for one, other in zip(settings(), before) if one != other]

torch.save({"meta": {"cfg": "import os"}, "options": argparse.Namespace()}, "own.pth")
assert CheckpointLoader.load_checkpoint("own.pth")["meta"] == {"cfg": "import os"}
torch.save({"options": argparse.HelpFormatter}, "refused.pth")
try:
    CheckpointLoader.load_checkpoint("refused.pth")
except pickle.UnpicklingError:
    print("refused by torch")
"""


def test_the_program_keeps_its_settings_and_its_checkpoint_loading(trained, run_program, tokaido_root):
    photo = next(tokaido_root.glob("img_syn_raw/test/*.png"))
    assert "refused by torch" in run_program(sys.executable, "-c", HOST_PROGRAM, trained().checkpoint, photo)


@pytest.mark.parametrize("start", ["forkserver", "spawn"])
def test_workers_that_are_not_forked(quick_config, run_program, tmp_path, start):
    options = {"env_cfg.mp_cfg.mp_start_method": start, "train_dataloader.num_workers": 1}
    config = quick_config("maskformer_tiny_tokaido-component", **options, **{"val_dataloader.num_workers": 1})
    run_program("mmseg-shm", "train", config, "--work-dir", tmp_path)
    assert (tmp_path / "iter_4.pth").is_file()
