"""What users of mmseg and mmengine expect of a run."""

import json
import sys
from pathlib import Path

import mmseg
import pytest
import torch
from PIL import Image

from mmseg_shm.configs import load_config
from mmseg_shm.engine import runner
from mmseg_shm.inference.opening import open_model
from mmseg_shm.io.files import folder_lock
from mmseg_shm.weights.checkpoints import read_checkpoint

TINY = "maskformer_tiny_tokaido-component"
TOOLS = Path(mmseg.__file__).parent / ".mim/tools/analysis_tools"


@pytest.fixture
def train(quick_config, tmp_path):
    return lambda **options: ["train", quick_config(TINY, **options), "--work-dir", tmp_path / "run"]


def test_the_console_is_short_and_the_log_is_whole(train, run_cli, capsys, tmp_path):
    run_cli(*train(**{"default_hooks.checkpoint.save_best": "IoU.beam", "default_hooks.logger.interval": 2}))
    said = capsys.readouterr().out
    assert said.splitlines().index(next(line for line in said.splitlines() if line.startswith("Step 2 of 4: loss"))) < 8
    assert all(part in said for part in ("Device: ", "| sleeper", "The best checkpoint is", "Next: mmseg-shm inspect"))
    assert "\r" not in said
    assert "backbone=dict(" in next((tmp_path / "run").glob("*/*.log")).read_text()


def test_an_early_stop_leaves_a_checkpoint_and_the_guards_stay(train, run_cli, tmp_path):
    hook = dict(type="EarlyStoppingHook", monitor="mIoU", rule="greater", min_delta=200, patience=1)
    options = {"train_cfg": dict(max_iters=20, val_interval=1), "default_hooks.checkpoint.interval": 9}
    run_cli(*train(custom_hooks=[hook], **options))
    assert "card" in read_checkpoint(tmp_path / "run/iter_2.pth")["meta"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"default_hooks.checkpoint.save_best": "IoU.baem"}, "IoU.baem"),
        ({"val_evaluator.thin_classes": ["crack"]}, "A thin class"),
        ({"val_evaluator.iou_metrics": ["mDice"]}, "no setting 'iou_metrics'"),
    ],
)
def test_what_cannot_work_is_refused_before_the_first_step(train, cli_error, tmp_path, options, cause):
    assert cause in cli_error(*train(**options))
    assert not list((tmp_path / "run").glob("*.pth"))


def test_load_from_with_resume_starts_at_step_0_in_an_empty_folder(train, trained, run_cli, tmp_path):
    start = trained().checkpoint
    run_cli(*train(load_from=str(start), **{"optim_wrapper.optimizer.lr": 0.0, "randomness.seed": 1}), "--resume")
    old, new = (read_checkpoint(path)["state_dict"] for path in (start, tmp_path / "run/iter_2.pth"))
    assert torch.equal(old["backbone.stem.0.weight"], new["backbone.stem.0.weight"])


def test_a_damaged_checkpoint_is_refused_and_resuming_takes_the_one_before(train, run_cli, cli_error, capsys, tmp_path):
    arguments, last = train(), tmp_path / "run/iter_4.pth"
    run_cli(*arguments)
    content = bytearray(last.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = b"x" * 4096
    last.write_bytes(content)
    assert "iter_4.pth is damaged" in cli_error("test", arguments[1], last, "--work-dir", tmp_path / "test")
    run_cli(*arguments, "--resume")
    assert "Resuming after step 2" in capsys.readouterr().out


def test_a_busy_folder_is_refused(train, cli_error, monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "WORKERS_OUTLIVE_A_KILL", 0)
    with folder_lock(tmp_path / "run/.lock", tmp_path, ""):
        assert "Another running command is writing" in cli_error(*train())


def test_a_pure_python_config(quick_config, run_program, tmp_path):
    (tmp_path / "base.py").write_text(quick_config(TINY).read_text())
    imports = ["from mmengine.config import read_base", "from mmseg.models import ResNetV1c"]
    imports += ["from torch.nn import BatchNorm2d", "with read_base():", "    from .base import *"]
    change = "model['backbone'].update(type=ResNetV1c, norm_cfg=dict(type=BatchNorm2d))"
    (tmp_path / "pure.py").write_text("\n".join([*imports, change]))
    run_program("mmseg-shm", "train", tmp_path / "pure.py", "--work-dir", tmp_path / "run")
    assert type(open_model(tmp_path / "run/iter_4.pth").network.graph.model.backbone).__name__ == "ResNetV1c"


def test_format_only_keeps_a_file_for_each_photo_of_joined_sets(trained, quick_config, run_cli, tokaido_root, tmp_path):
    one = dict(load_config(str(trained().config)).val_dataloader.dataset, indices=2)
    (tmp_path / "twin").symlink_to(tokaido_root)
    joined = dict(_delete_=True, type="ConcatDataset", datasets=[one, dict(one, data_root=str(tmp_path / "twin"))])
    settings = {"test_dataloader.dataset": joined, "test_evaluator.format_only": True}
    config = quick_config(TINY, **settings, **{"test_evaluator.collect_device": "cpu"})
    run_cli("test", config, trained().checkpoint, "--out", tmp_path / "out", "--work-dir", tmp_path / "run")
    assert len(list((tmp_path / "out").rglob("*.png"))) == 4


def test_validation_in_batches_scores_the_same(trained, run_cli, tmp_path):
    scores = []
    for size in (1, 3):
        options = ("--work-dir", tmp_path / str(size), "--cfg-options", f"test_dataloader.batch_size={size}")
        run_cli("test", trained().config, trained().checkpoint, *options)
        scores.append(json.loads(next((tmp_path / str(size)).glob("*/2*.json")).read_text())["mIoU"])
    assert scores[0] == scores[1]


def test_mmsegs_own_analysis_tools(run_cli, run_program, tmp_path, tokaido_root):
    for folder in ("photos", "masks", "matrix"):
        (tmp_path / folder).mkdir()
    for number, photo in enumerate(sorted(tokaido_root.glob("img_syn_raw/train/*.png"))[:3]):
        (tmp_path / f"photos/{number}.png").symlink_to(photo)
        Image.open(photo).convert("L").point(lambda level: level > 128).save(tmp_path / f"masks/{number}.png")
    config, folders = tmp_path / "own.py", ("--images", tmp_path / "photos", "--labels", tmp_path / "masks")
    run_cli("init", *folders, "--test-images", folders[1], "--test-labels", folders[3], "--out", config)
    run_program(sys.executable, TOOLS / "confusion_matrix.py", config, *(tmp_path / one for one in ("masks", "matrix")))
    run_program(sys.executable, TOOLS / "browse_dataset.py", config, "--output-dir", tmp_path / "seen", "--not-show")
    assert (len(list((tmp_path / "matrix").iterdir())), len(list((tmp_path / "seen").iterdir()))) == (1, 2)
