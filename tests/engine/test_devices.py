"""What only a GPU shows, and a GPU that cannot be used."""

import signal
import sys
import warnings
from pathlib import Path

import pytest
import torch
from mmengine.hooks import Hook

from mmseg_shm.configs import load_config
from mmseg_shm.engine.runner import build_runner
from mmseg_shm.engine.work_folder import newest_checkpoint
from mmseg_shm.inference.opening import open_model
from mmseg_shm.io.images import read_photo

TINY = "maskformer_tiny_tokaido-both"
SWIN = "maskformer_swin-t_8xb2-160k_tokaido-both-540x960"
MTI_NET = "mti-net_hr18s_8xb2-160k_tokaido-all-540x960"
REFINED = {"model.decode_head.type": "RefinedMaskFormerHead", "model.decode_head.thin_classes": [9]}


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a working GPU")
@pytest.mark.parametrize("variable", ["CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS"])
def test_a_job_stops_if_it_cannot_use_the_gpu_that_it_asked_for(trained, cli_error, monkeypatch, tmp_path, variable):
    run = trained()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv(variable, "0")
    assert "a GPU that torch cannot use" in cli_error("train", run.config, "--work-dir", tmp_path)
    monkeypatch.setenv(variable, "-1")
    open_model(run.checkpoint)


class CountsWaits(Hook):
    """In the last step, by when every cache is filled."""

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if batch_idx == runner.max_iters - 1:
            assert data_batch["data_samples"][0].gt_sem_seg.data.is_pinned()
            torch.cuda.set_sync_debug_mode("warn")

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "options", "own"), [(SWIN, {}, ["matcher"]), (SWIN, REFINED, ["matcher"]), (MTI_NET, {}, [])]
)
def test_a_step_waits_for_the_gpu_only_to_match_and_at_its_end(quick_config, tmp_path, name, options, own):
    brief = {"work_dir": str(tmp_path), "train_cfg.val_begin": 5, "default_hooks.checkpoint": None}
    unzoomed = {"train_dataloader.dataset.pipeline.0.zoom": (1, 1)}
    runner = build_runner(load_config(str(quick_config(name)), brief | unzoomed | options))
    runner.register_hook(CountsWaits(), "HIGHEST")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        runner.train()
    waits = [one for one in caught if "called a synchronizing" in str(one.message)]
    assert [Path(one.filename).stem for one in waits] == [*own, "optimisation", "loop"], [
        (one.filename, one.lineno) for one in waits
    ]


@pytest.mark.gpu
@pytest.mark.parametrize("name", [TINY, SWIN, MTI_NET])
def test_a_gpu_finds_what_the_cpu_finds(trained, with_varied_answers, tokaido_root, name):
    path = next(tokaido_root.glob("img_syn_raw/test/*.png"))
    checkpoint, photo = with_varied_answers(trained(name).checkpoint, path), read_photo(path)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        torch.set_float32_matmul_precision("highest")  # Random weights leave many pixels on a knife's edge.
        on_gpu, on_cpu = (open_model(checkpoint, device)(photo).maps for device in ("cuda", "cpu"))
    for task, expected in on_cpu.items():
        assert (abs(on_gpu[task] - expected.astype(float)) < 0.01).mean() > 0.99


@pytest.mark.gpu
def test_a_rank_under_nccl_validates_and_saves_on_sigterm(quick_config, start_program, tmp_path):
    options = ("--cfg-options", "train_cfg.max_iters=100000", "train_dataloader.num_workers=1")
    script = Path(__file__).parents[2] / "tools/dist_train.sh"
    run = start_program(script, quick_config(TINY), 1, "--amp", "--work-dir", tmp_path, *options)
    while not (tmp_path / "iter_6.pth").exists() and run.poll() is None:
        run.stdout.readline()
    run.send_signal(signal.SIGTERM)
    said = run.communicate()[0]
    assert f"Terminated. Saved {newest_checkpoint(tmp_path).name}" in said


def test_every_kind_of_model_runs_on_a_simulated_second_device(quick_config, run_program, tokaido_root):
    brief = {"train_cfg.max_iters": 1, "val_dataloader.dataset.indices": 2, "optim_wrapper.optimizer.fused": False}
    brief |= {"train_dataloader.dataset.pipeline.0.crop_size": (64, 96), "train_dataloader.dataset.copy_paste.share": 1}
    tiles = {"model.test_cfg": dict(mode="slide", crop_size=(64, 96), stride=(48, 80))}
    shallow = {"model.backbone.depths": [2, 1, 1, 1], "model.decode_head.num_decoder_layers": 1}
    head = dict(_delete_=True, type="LightHead", in_channels=[16, 32, 64], num_classes=8, thin_classes=[6])
    light = {"model.decode_head": head, "model.backbone.out_indices": (0, 1, 2)}
    padded = {"model.data_preprocessor": dict(type="SHMDataPreProcessor", size_divisor=128)}
    kinds = {SWIN: shallow | REFINED | tiles, TINY: padded, MTI_NET: {}, "maskformer_tiny_tokaido-component": light}
    configs = [quick_config(name, **brief, **options) for name, options in kinds.items()]
    photo = next(tokaido_root.glob("img_syn_raw/test/*.png"))
    said = run_program(sys.executable, Path(__file__).with_name("second_device.py"), photo, *configs)
    assert said.count("Done with") == len(kinds)
