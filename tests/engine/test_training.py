"""The real Runner: accumulation, resuming, broken steps, and runs whose parts do not belong together."""

import shutil
from pathlib import Path

import pytest
import torch
from mmengine.hooks import Hook
from mmengine.runner import CheckpointLoader

from mmseg_shm.configs import load_config
from mmseg_shm.engine.runner import build_runner
from mmseg_shm.errors import InputError

TINY = "maskformer_tiny_tokaido-component"
NO_PASTE = {"train_dataloader.dataset.copy_paste": None}


class Recorder(Hook):
    def __init__(self):
        self.photos, self.rates, self.weights = [], [], []

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        self.photos.append([sample.name for sample in data_batch["data_samples"]])
        self.rates.append(runner.optim_wrapper.get_lr()["lr"])

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        self.weights.append(torch.nn.utils.parameters_to_vector(runner.model.parameters()).detach())


@pytest.fixture
def prepare(quick_config, tmp_path):
    def runner_and_record(name=TINY, folder="run", **options):
        runner = build_runner(load_config(str(quick_config(name)), {"work_dir": str(tmp_path / folder), **options}))
        runner.register_hook(record := Recorder())
        return runner, record

    return runner_and_record


def test_accumulated_batches_make_the_steps_of_one_large_batch(prepare, tiny_model_config, quakecity_root):
    # Without BatchNorm, random crops or unlabelled pixels, a mean loss does not depend on the batching.
    model = tiny_model_config()
    model["decode_head"] = dict(type="MTINetHead", in_channels=[16, 32, 64, 128], num_classes=8, depth=False)
    model["decode_head"].update(initial_predictions=False, norm_cfg=dict(type="GN", num_groups=1))
    steps = [dict(type=step) for step in ("LoadImageFromFile", "LoadLabels", "PackLayers")]
    quakecity = dict(type="QuakeCityDataset", data_root=str(quakecity_root), pipeline=steps)
    shared = {
        "model.backbone": dict(model["backbone"], _delete_=True),
        "model.decode_head": dict(model["decode_head"], _delete_=True),
        "train_cfg.max_iters": 2,
        "train_cfg.val_begin": 3,
        "train_dataloader.dataset": dict(quakecity, _delete_=True),
        "optim_wrapper.optimizer": dict(_delete_=True, type="SGD", lr=0.1),
        "optim_wrapper.clip_grad": None,  # Clipping would hide a wrong scale.
        "param_scheduler": [dict(type="PolyLR", by_epoch=False, end=4)],
    }
    records = []
    for batch_size, accumulate in ((4, 1), (2, 2)):
        options = {**shared, "train_dataloader.batch_size": batch_size, "train_cfg.accumulate": accumulate}
        runner, record = prepare(TINY, str(accumulate), **options)
        runner.train()
        records.append(record)
    assert records[1].rates == records[0].rates
    assert not torch.allclose(*records[0].weights, atol=1e-4)
    torch.testing.assert_close(records[1].weights, records[0].weights, atol=1e-5, rtol=1e-4)


def test_resuming_a_moved_folder_continues_the_sample_order_and_the_schedule(prepare, tmp_path):
    runner, unbroken = prepare(**NO_PASTE)
    runner.train()
    shutil.move(tmp_path / "run", tmp_path / "moved")
    (tmp_path / "moved/iter_4.pth").unlink()
    runner, resumed = prepare(folder="moved", resume=True, **NO_PASTE, **{"model.pretrained": "not/needed.pth"})
    loaded = []
    runner.train_dataloader.dataset.pipeline.transforms.insert(0, lambda sample: loaded.append(sample) or sample)
    runner.train()
    assert (resumed.photos, resumed.rates) == (unbroken.photos[2:], unbroken.rates[2:])
    assert len(loaded) == 4


def test_a_failed_save_leaves_no_half_checkpoint(prepare, tmp_path, monkeypatch):
    def half_a_file(checkpoint, filename, **options):
        (tmp_path / filename).write_bytes(b"half")
        raise OSError("disk full")

    monkeypatch.setattr("mmengine.runner.runner.save_checkpoint", half_a_file)
    with pytest.raises(OSError, match="disk full"):
        prepare()[0].train()
    assert list((tmp_path / "run").glob("*.pth")) == []


def poison(runner, steps):
    def one_nan_logit(module, inputs, logits):
        if module.training and runner.iter in steps:
            return logits.index_put(tuple(torch.zeros(4, 1, dtype=torch.long)), logits[0, 0, 0, 0] * torch.nan)
        return logits

    runner.model.decode_head.cls_embed.register_forward_hook(one_nan_logit)


def test_a_step_with_a_nan_logit_is_skipped_and_counted(prepare, tmp_path):
    runner, record = prepare()
    poison(runner, [1])
    runner.train()
    assert torch.equal(record.weights[1], record.weights[0])
    assert record.weights[2].isfinite().all()
    assert not torch.equal(record.weights[2], record.weights[1])
    saved = CheckpointLoader.load_checkpoint(str(tmp_path / "run/iter_4.pth"))
    assert saved["message_hub"]["runtime_info"]["skipped_steps"] == 1


def test_a_skipped_step_leaves_batchnorms_statistics_as_they_were(prepare):
    runner, _ = prepare(**{"train_cfg.max_iters": 3, "train_cfg.val_begin": 4})
    norm, seen = runner.model.backbone.layer1[0].norm1, []

    def spoil_the_second_step(module, inputs):
        seen.append(norm.running_mean.clone())
        return inputs[0] * (torch.nan if runner.iter == 1 else 1)

    runner.model.backbone.register_forward_pre_hook(spoil_the_second_step)
    runner.train()
    assert not torch.equal(seen[0], seen[1])
    assert torch.equal(seen[1], seen[2])


def test_a_run_of_broken_steps_stops_training(prepare):
    runner, _ = prepare(**{"train_cfg": dict(max_iters=50, val_interval=50), "default_hooks.checkpoint.interval": 50})
    poison(runner, range(50))
    with pytest.raises(InputError, match="30 steps in a row had NaN"):
        runner.train()


@pytest.mark.parametrize("dtype", ["bfloat16", pytest.param("float16", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", [TINY, "mti-net_hr18s_8xb2-160k_tokaido-all-540x960"])
def test_mixed_precision_follows_float32(prepare, name, dtype):
    losses, seen = [], set()
    for wrapper in ({}, {"optim_wrapper.type": "AmpOptimWrapper", "optim_wrapper.dtype": dtype}):
        runner, record = prepare(name, str(len(wrapper)), **wrapper, **{"train_cfg.max_iters": 2})
        runner.model.backbone.register_forward_hook(lambda module, inputs, maps: seen.add(str(maps[0].dtype)))
        runner.train()
        losses.append(runner.message_hub.get_scalar("train/loss").data[0][0])
        assert record.weights[-1].isfinite().all()
    assert f"torch.{dtype}" in seen
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


def test_amp_runs_on_any_hardware(quick_config, run_cli, tmp_path):
    run_cli("train", quick_config(TINY), "--work-dir", tmp_path, "--amp")
    saved = CheckpointLoader.load_checkpoint(str(tmp_path / "iter_4.pth"))
    assert all(tensor.isfinite().all() for tensor in saved["state_dict"].values())


def test_a_class_with_no_pixel_is_named_before_the_first_step(prepare):
    runner, _ = prepare(**{"train_cfg.max_iters": 1})
    runner.train()
    log = next(Path(runner.log_dir).glob("*.log")).read_text()
    assert log.index("No training photo has a pixel of") < log.index("Iter(train)")


def test_the_best_checkpoint_may_follow_one_class(prepare, tmp_path):
    prepare(**{"default_hooks.checkpoint.save_best": "IoU.column"})[0].train()
    assert (tmp_path / "run/best_IoU.column_iter_4.pth").is_file()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("maskformer_tiny_tokaido-damage", [], "was trained on the classes"),
        (TINY, ["model.decode_head.num_queries=11"], "would stay unfilled, such as decode_head.query_embed"),
        (TINY, ["model.decode_head.num_classes=7"], "Set model.decode_head.num_classes to 8"),
    ],
)
def test_testing_refuses_parts_that_do_not_fit(trained, quick_config, cli_error, tmp_path, name, options, message):
    arguments = (quick_config(name), trained().checkpoint, "--work-dir", tmp_path, "--cfg-options", "x=1", *options)
    assert message in cli_error("test", *arguments)
