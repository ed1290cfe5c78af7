"""Runs that are resumed, terminated, killed, or started again."""

import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from mmengine.hooks import Hook
from mmengine.runner import CheckpointLoader

from mmseg_shm.configs import load_config
from mmseg_shm.engine.runner import build_runner
from mmseg_shm.engine.work_folder import newest_checkpoint

TOOLS = Path(__file__).parents[2] / "tools"
TINY, BY_EPOCH = "maskformer_tiny_tokaido-component", "single_hr18s_1xb22-200e_quakecity-component-544x960"
KILLS = int(os.environ.get("MMSEG_SHM_KILLS", 2))


def saved(path):
    return CheckpointLoader.load_checkpoint(str(path))


def assert_same_weights(one, other):
    torch.testing.assert_close(saved(one)["state_dict"], saved(other)["state_dict"], rtol=0, atol=0)


class Terminate(Hook):
    def __init__(self, step):
        self.step = step

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if runner.iter + 1 == self.step:
            os.kill(os.getpid(), signal.SIGTERM)

    def before_val(self, runner):
        if self.step == "validation":
            os.kill(os.getpid(), signal.SIGTERM)


BY_STEP_OPTIONS = {"model.decode_head.dropout": 0.3, "train_cfg.accumulate": 2, "train_cfg.val_interval": 3}
BY_EPOCH_OPTIONS = {"train_cfg.max_epochs": 2, "train_dataloader.dataset.indices": 4}


@pytest.mark.parametrize(
    ("name", "options", "step", "checkpoint"),
    [
        (TINY, BY_STEP_OPTIONS, 1, "iter_1.pth"),
        (TINY, BY_STEP_OPTIONS, "validation", "iter_3.pth"),
        (BY_EPOCH, BY_EPOCH_OPTIONS, 2, "epoch_0_iter_2.pth"),
        (BY_EPOCH, BY_EPOCH_OPTIONS, 3, "epoch_1_iter_3.pth"),
    ],
)
def test_a_terminated_run_saves_and_resumes_to_the_same_weights(
    quick_config, tmp_path, name, options, step, checkpoint
):
    config = str(quick_config(name, **options))

    def runner(folder, **more):
        return build_runner(load_config(config, {"work_dir": str(tmp_path / folder), **more}))

    runner("unbroken").train()
    (broken := runner("broken")).register_hook(Terminate(step))
    with pytest.raises(SystemExit, match="143"):
        broken.train()
    assert newest_checkpoint(tmp_path / "broken").name == checkpoint
    runner("broken", resume=True, **{"train_dataloader.num_workers": 1}).train()
    assert_same_weights(*(newest_checkpoint(tmp_path / folder) for folder in ("broken", "unbroken")))


def test_resuming_at_step_100000_reads_no_skipped_sample(trained, tmp_path):
    checkpoint = saved(trained().checkpoint)
    checkpoint["meta"]["iter"] = 100_000
    torch.save(checkpoint, tmp_path / "iter_100000.pth")
    (tmp_path / "iter_100001.pth").write_bytes((tmp_path / "iter_100000.pth").read_bytes()[:-100])
    options = {"work_dir": str(tmp_path), "resume": True, "train_cfg.max_iters": 100_003}
    runner, loaded = build_runner(load_config(str(trained().config), options)), []
    runner.train_dataloader.dataset.pipeline.transforms.insert(0, lambda sample: loaded.append(sample) or sample)
    runner.train()
    assert len(loaded) == 3 * 2


def test_a_new_run_destroys_no_earlier_checkpoint(trained, run_cli, tmp_path):
    shutil.copytree(trained().work_dir, tmp_path / "run")
    options = ("train_cfg.max_iters=2", f"load_from={tmp_path / 'run/iter_4.pth'}")
    run_cli("train", trained().config, "--work-dir", tmp_path / "run", "--cfg-options", *options)
    assert newest_checkpoint(tmp_path / "run").name == "iter_2.pth"
    for name in ("iter_2.pth", "iter_4.pth"):
        assert_same_weights(tmp_path / "run/earlier_run_1" / name, trained().work_dir / name)


def test_an_outdated_checkpoint_outlives_a_failed_save(quick_config, tmp_path, monkeypatch):
    options = {"work_dir": str(tmp_path), "default_hooks.checkpoint": dict(max_keep_ckpts=1, interval=1)}
    runner, save = build_runner(load_config(str(quick_config(TINY)), options)), torch.save
    monkeypatch.setattr(torch, "save", lambda checkpoint, file: save(checkpoint, file) if runner.iter < 2 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        runner.train()
    assert [path.name for path in tmp_path.glob("*.pth")] == ["iter_2.pth"]


def wait_for_a_new_checkpoint(folder, program):
    before, deadline = newest_checkpoint(folder), time.monotonic() + 300
    while newest_checkpoint(folder) == before:
        assert program.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_two_ranks_lose_nothing_to_kills_and_save_on_sigterm(quick_config, start_program, tmp_path):
    """MMSEG_SHM_KILLS sets the number of kills."""
    options = {"train_cfg": dict(max_iters=10**4, val_interval=10**4), "train_dataloader.num_workers": 1}
    options["default_hooks.logger.interval"] = 100  # Nothing reads the output while it runs.
    config, folder, moments = quick_config(TINY, **options), tmp_path / "broken", random.Random(0)
    command = (TOOLS / "dist_train.sh", config, 2, "--resume", "--work-dir", folder, "--cfg-options")
    finished = set()
    for number, interval in [(signal.SIGKILL, 1)] * KILLS + [(signal.SIGTERM, 7)]:
        program = start_program(*command, f"default_hooks.checkpoint.interval={interval}", CUDA_VISIBLE_DEVICES="")
        wait_for_a_new_checkpoint(folder, program)
        time.sleep(moments.uniform(0, 0.3))
        for process in (psutil.Process(program.pid), *psutil.Process(program.pid).children(recursive=True)):
            process.send_signal(number)  # As Slurm does.
        log = program.communicate(timeout=120)[0]
        assert finished <= set(folder.glob("iter_*.pth"))
        finished = set(folder.glob("iter_*.pth"))
        assert all(f"iter_{saved(path)['meta']['iter']}.pth" == path.name for path in finished)
    last = newest_checkpoint(folder)
    assert f"Terminated. Saved {last.name}" in log

    unbroken = tmp_path / "unbroken"
    every = f"default_hooks.checkpoint.interval={saved(last)['meta']['iter']}"
    program = start_program(*command[:5], unbroken, "--cfg-options", every, CUDA_VISIBLE_DEVICES="")
    wait_for_a_new_checkpoint(unbroken, program)
    program.terminate()
    program.communicate(timeout=120)
    assert_same_weights(last, unbroken / last.name)


def test_slurm_train_asks_srun_for_one_task_per_gpu(run_program, tmp_path):
    (tmp_path / "srun").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    variables = dict(PATH=f"{tmp_path}:{os.environ['PATH']}", GPUS="16", GPUS_PER_NODE="8", PYTHON=sys.executable)
    arguments = run_program(TOOLS / "slurm_train.sh", "gpu", "my job", "a b.py", "--resume", **variables).splitlines()
    assert {"--job-name=my job", "--gres=gpu:8", "--ntasks=16", "--ntasks-per-node=8"} <= set(arguments)
    assert arguments[-5:] == [str(TOOLS / "train.py"), "a b.py", "--launcher", "slurm", "--resume"]
