"""Every way in that mmseg's users know, end to end."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from mmengine.runner import CheckpointLoader
from mmseg.apis import MMSegInferencer, inference_model, init_model
from PIL import Image

from mmseg_shm import Inspector
from mmseg_shm.io.images import read_photo

TOOLS = Path(__file__).parents[1] / "tools"
TINY = "maskformer_tiny_tokaido-component"
MTI_NET = "mti-net_hr18s_1xb22-200e_quakecity-544x960"
ALL_TASKS = "mti-net_hr18s_8xb2-160k_tokaido-all-540x960"


def full_log(said):
    """mmseg's own test.py prints all of it. Our console says where it is."""
    if not (named := re.search(r"(?:log is|scores are) in (.*)", said)):
        return said
    folder = Path(named[1])
    return (folder / f"{folder.name}.log").read_text()


def last_scores(said):
    line = re.findall(r"\((?:val|test)\).* mIoU: .*", full_log(said))[-1]
    return {key: value for key, value in re.findall(r"(\S+): (\S+)", line) if "time" not in key}


def saved_step(path):
    return CheckpointLoader.load_checkpoint(str(path))["meta"]["iter"]


@pytest.mark.parametrize(
    ("name", "checkpoint", "photos"),
    [(TINY, "iter_4.pth", None), pytest.param(MTI_NET, "epoch_1.pth", 4, marks=pytest.mark.slow)],
)
def test_mim_train_then_mim_test(quick_config, run_program, tmp_path, name, checkpoint, photos):
    config, out, shown = quick_config(name), tmp_path / "out", tmp_path / "shown"
    training = run_program("mim", "train", "mmseg", config, "--work-dir", tmp_path)
    testing = run_program(
        "mim", "test", "mmseg", config, "--checkpoint", tmp_path / checkpoint, "--out", out, "--show-dir", shown
    )
    assert last_scores(testing) == last_scores(training)
    assert "IoU.column" in last_scores(testing)
    count = int(re.search(r"Scores on (\d+) photos", testing)[1])
    assert len(list(out.rglob("*.png"))) == len(list(shown.rglob("*.jpg"))) == count == (photos or count)
    assert len(list(out.rglob("*.tif"))) == (photos or 0)


@pytest.mark.slow
def test_mim_benchmark(trained, quick_config, run_program, tmp_path):
    config = quick_config(TINY, **{"test_dataloader.dataset.indices": [0, 1] * 100})
    run_program("mim", "run", "mmseg", "benchmark", config, trained().checkpoint, "--work-dir", tmp_path)
    (result,) = tmp_path.glob("fps_*.json")
    assert json.loads(result.read_text())["average_fps"] > 0


@pytest.mark.slow
def test_mim_gridsearch(quick_config, run_program, tmp_path):
    config = quick_config(MTI_NET, **{"train_dataloader.dataset.indices": 4})
    search = "--train_dataloader.batch_size 2 4 --optim_wrapper.optimizer.weight_decay 2e-4"
    run_program("mim", "gridsearch", "mmseg", config, "--work-dir", tmp_path / "run", "--search-args", search)
    saved = [CheckpointLoader.load_checkpoint(str(path)) for path in sorted(tmp_path.glob("run*/epoch_1.pth"))]
    assert [checkpoint["meta"]["iter"] for checkpoint in saved] == [2, 1]
    assert {checkpoint["optimizer"]["param_groups"][0]["weight_decay"] for checkpoint in saved} == {2e-4}


def test_tools_resume_with_workers_and_test_with_tta(trained, run_program, tmp_path):
    run = trained(ALL_TASKS)  # So briefly trained a model sees one class everywhere, but its depth varies.
    (tmp_path / "iter_2.pth").write_bytes((run.work_dir / "iter_2.pth").read_bytes())
    options = ("--work-dir", tmp_path, "--cfg-options", "train_dataloader.num_workers=1")
    log = run_program(sys.executable, TOOLS / "train.py", run.config, "--resume", *options)
    assert re.findall(r"Iter\(train\) \[(\d)/4", full_log(log)) == ["3", "4"]
    augmented = run_program(sys.executable, TOOLS / "test.py", run.config, tmp_path / "iter_4.pth", "--tta", *options)
    assert last_scores(augmented).keys() == last_scores(log).keys()
    assert last_scores(augmented) != last_scores(log)


@pytest.mark.parametrize(
    ("name", "checkpoint", "steps"),
    [(TINY, "iter_4.pth", 4), pytest.param(MTI_NET, "epoch_1.pth", 2, marks=pytest.mark.slow)],
)
def test_dist_train_with_two_ranks(quick_config, run_program, tmp_path, name, checkpoint, steps):
    log = run_program(TOOLS / "dist_train.sh", quick_config(name), 2, "--work-dir", tmp_path, CUDA_VISIBLE_DEVICES="")
    assert "with 2 ranks" in log
    assert saved_step(tmp_path / checkpoint) == steps
    assert 0 <= float(last_scores(log)["mIoU"]) <= 100


def test_five_photos_score_the_same_on_one_two_and_three_ranks(trained, with_varied_answers, tokaido_root, run_program):
    run, scores = trained(), []
    checkpoint = with_varied_answers(run.checkpoint, next(tokaido_root.glob("img_syn_raw/test/*.png")))
    for ranks in (1, 2, 3):
        five = ("--cfg-options", "test_dataloader.dataset.indices=5")
        log = run_program(TOOLS / "dist_test.sh", run.config, checkpoint, ranks, *five, CUDA_VISIBLE_DEVICES="")
        assert "Scores on 5 photos" in log
        scores.append(last_scores(log))
    assert scores[0] == scores[1] == scores[2]


@pytest.mark.parametrize("name", [TINY, ALL_TASKS])
def test_python_apis_agree(trained, with_varied_answers, tokaido_root, tmp_path, name):
    run, photo = trained(name), next(tokaido_root.glob("img_syn_raw/test/*.png"))
    checkpoint = with_varied_answers(run.checkpoint, photo)
    expected = Inspector(checkpoint, device="cpu", float32=True)(photo).maps
    model = init_model(str(run.config), str(checkpoint), device="cpu")
    assert model.dataset_meta["classes"][3] == "column"
    fields = dict(component="pred_sem_seg", damage="pred_sem_seg_damage", depth="pred_depth_map")
    for given in (str(photo), read_photo(photo)):
        sample = inference_model(model, given)
        for task, values in expected.items():
            np.testing.assert_allclose(sample.get(fields[task]).data[0], values, atol=1e-4)

    result = MMSegInferencer(str(run.config), str(checkpoint), device="cpu")(str(photo), out_dir=str(tmp_path))
    assert np.array_equal(result["predictions"], expected["component"])
    assert Image.open(tmp_path / "vis" / photo.name).width == 192
