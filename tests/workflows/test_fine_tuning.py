"""``init --from``: before its first step, the new model knows what the old one knew."""

import numpy as np
import pytest
import torch
from mmseg.registry import MODELS
from PIL import Image

from mmseg_shm.configs import READY_MODEL, load_config
from mmseg_shm.inference.opening import open_model
from mmseg_shm.inference.torch_network import TorchNetwork
from mmseg_shm.weights.checkpoints import read_checkpoint


@pytest.fixture
def fine_tuned(save, run_cli, tmp_path):
    """The config and the starting model for photos with the classes 0, 1 and 2."""

    def start(source, *classes):
        for name in "abc":
            save(f"photos/{name}.jpg")
            save(f"masks/{name}.png", Image.fromarray(np.arange(48 * 64).reshape(48, 64).astype(np.uint8) % 3))
        folders = ("--images", tmp_path / "photos", "--labels", tmp_path / "masks")
        run_cli("init", *folders, "--class", *classes, "--from", source, "--out", tmp_path / "own.py")
        config = load_config(str(tmp_path / "own.py"))
        (model := MODELS.build(config.model)).init_weights()
        return config, model.eval()

    return start


def test_from_the_ready_model(fine_tuned, run_cli, capsys, tmp_path):
    config, model = fine_tuned("ready", "spall=1", "hairline=2")
    assert "New to it: spall" in capsys.readouterr().out
    photo = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    np.testing.assert_allclose(TorchNetwork(model)(photo)[[0, 2]], open_model(READY_MODEL).network(photo), atol=1e-3)
    assert (config.model.decode_head.thin_classes, config.train_cfg.max_iters < 2000) == ([2], True)
    run_cli("train", tmp_path / "own.py", "--work-dir", tmp_path / "run", "--cfg-options", "train_cfg.max_iters=1")
    assert open_model(tmp_path / "run/iter_1.pth").card.operating_point is None


def test_classes_are_kept_by_name_in_any_order(fine_tuned, trained):
    checkpoint = trained().checkpoint
    names = list(open_model(checkpoint).card.layers[0].classes)
    config, model = fine_tuned(checkpoint, "Sleeper=0", "pier=1", "beam=2")
    old, new = read_checkpoint(checkpoint)["state_dict"], model.state_dict()
    rows = [names.index("sleeper"), names.index("beam"), -1]
    assert torch.equal(new["decode_head.cls_embed.weight"][[0, 2, 3]], old["decode_head.cls_embed.weight"][rows])
    assert all(torch.equal(new[key], old[key]) for key in old if "cls_embed" not in key)
    assert config.resize == [dict(type="ShrinkPhoto", longest_side=384)]


def test_a_run_never_replaces_its_own_start(fine_tuned, trained, cli_error, tmp_path):
    run = trained()
    fine_tuned(run.checkpoint, "pier=1", "beam=2")
    assert "which it starts from" in cli_error("train", tmp_path / "own.py", "--work-dir", run.work_dir)
    assert run.checkpoint.exists()
