import sys

import numpy as np
import pytest
import torch
from PIL import Image

from mmseg_shm import Inspector
from mmseg_shm.inference.opening import open_model
from mmseg_shm.inference.torch_network import PhotoToScores

SMALL_SWIN = {
    "model.backbone": dict(embed_dims=16, depths=[2, 2, 2, 2], num_heads=[1, 2, 4, 8]),
    "model.decode_head": dict(in_channels=[16, 32, 64, 128], feat_channels=64, num_decoder_layers=2, num_queries=20),
    "train_cfg.val_begin": 5,
}


@pytest.mark.parametrize("head", ["SHMMaskFormerHead", "RefinedMaskFormerHead", "MTINetHead"])
def test_the_onnx_file_equals_torch_at_any_size_and_needs_no_torch(
    quick_config, trained, run_cli, run_program, tokaido_root, tmp_path, with_varied_answers, head
):
    config = "mti-net_hr18s_8xb2-160k_tokaido-all-540x960"
    if head != "MTINetHead":
        options = {**SMALL_SWIN, "model.decode_head.type": head}
        config = quick_config("maskformer_swin-t_8xb2-160k_tokaido-both-540x960", **options)
    photo = next(tokaido_root.glob("img_syn_raw/test/*.png"))
    checkpoint = with_varied_answers(trained(config).checkpoint, photo)
    run_cli("export", checkpoint, "--out", tmp_path / "model.onnx")
    segmenters = open_model(tmp_path / "model.onnx"), open_model(checkpoint, "cpu")
    assert segmenters[0].card.plain() == segmenters[1].card.plain()
    for size in ((100, 150), (7, 9), (448, 224)):
        noise = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
        actual, expected = (segmenter.network(noise) for segmenter in segmenters)
        np.testing.assert_allclose(actual, expected, atol=1e-3 * np.ptp(expected))

    script = "import sys; sys.modules['torch'] = None; from mmseg_shm.cli.app import main; sys.exit(main())"
    run_program(
        sys.executable, "-c", script, "inspect", photo, "--model", tmp_path / "model.onnx", "--out", tmp_path / "out"
    )
    mask = np.asarray(Image.open(tmp_path / "out/masks/component" / photo.name))
    assert (mask == Inspector(checkpoint, float32=True)(photo).maps["component"]).mean() > 0.999


def test_a_graph_that_differs_from_torch_is_not_kept(trained, cli_error, tmp_path, monkeypatch):
    forward = PhotoToScores.forward
    monkeypatch.setattr(PhotoToScores, "forward", lambda self, photo: forward(self, photo) * int(photo.shape[0]))
    assert "differs from torch" in cli_error("export", trained().checkpoint, "--out", tmp_path / "model.onnx")
    assert list(tmp_path.iterdir()) == []


def test_a_slim_checkpoint_serves_as_the_whole_one_does(trained, run_cli, cli_error, tmp_path):
    run, slim = trained(), tmp_path / "slim.pth"
    run_cli("export", run.checkpoint, "--out", slim)
    assert torch.load(slim, weights_only=True).keys() == {"meta", "state_dict"}
    assert slim.stat().st_size < 0.4 * run.checkpoint.stat().st_size
    photo = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    assert np.array_equal(*(open_model(path).network(photo) for path in (slim, run.checkpoint)))
    run_cli("test", run.config, slim, "--work-dir", tmp_path)
    assert "slim.pth exists" in cli_error("export", run.checkpoint, "--out", slim)
