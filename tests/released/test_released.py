"""What release 0.1.0 wrote opens today, with the answers that it gave then.

Commit 582076d made ``0.1.0.tar.xz`` on Python 3.11 and torch 2.13, from six drawn photos. Never make it again.

| file | is |
|---|---|
| ``config.py``, ``config_depth.py`` | from ``init``; the ``small`` configs narrow their models |
| ``iter_290.pth``, ``model.onnx`` | MaskFormer after 290 of 300 steps with its optimiser's state, and its export |
| ``depth.pth`` | MTI-Net, slim |
| ``rules.yaml`` | the printed rules, with another limit, further words and a kind of its own |
| ``results``, ``results_depth`` | from ``inspect`` on the photos in ``two`` |
| ``scores.json`` | from ``test``, and from the end of the unbroken training |
"""

import json
import re
import tarfile
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pytest
import torch
from mmengine.runner import CheckpointLoader
from mmseg.apis import inference_model, init_model
from PIL import Image

from mmseg_shm import Inspector


@pytest.fixture(autouse=True)
def _among_the_released_files(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def read(path):
    return json.loads(Path(path).read_text())


def pixels(path):
    return np.asarray(Image.open(path))


def defects(results):
    return {
        (photo["photo"], defect["class"]): defect
        for photo in read(f"{results}/inspection.json")["photos"]
        for defect in photo["defects"]
    }


@pytest.mark.parametrize(("config", "checkpoint"), [("small.py", "iter_290.pth"), ("small_depth.py", "depth.pth")])
def test_a_config_and_its_checkpoint_score_the_same(run_cli, config, checkpoint):
    run_cli("test", config, checkpoint, "--data-root", ".", "--work-dir", "tested")
    scores, expected = read(next(Path("tested").glob("*/2*.json"))), read("scores.json")[checkpoint]
    assert {key: scores[key] for key in expected} == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("config", ["config.py", "config_depth.py"])
def test_a_config_from_init_trains_as_it_is(run_cli, config):
    brief = ("model.pretrained=None", "train_cfg.max_iters=1", "train_dataloader.batch_size=2")
    run_cli("train", config, "--data-root", ".", "--work-dir", "run", "--cfg-options", *brief)
    assert Path("run/iter_1.pth").is_file()


def test_training_resumes_with_the_optimisers_state(run_cli):
    run_cli("train", "small.py", "--data-root", ".", "--work-dir", ".", "--resume")
    saved = CheckpointLoader.load_checkpoint("iter_300.pth")
    assert {int(state["step"]) for state in saved["optimizer"]["state"].values()} == {300}
    last = json.loads(next(Path().glob("*/vis_data/scalars.json")).read_text().splitlines()[-1])
    assert last["mIoU"] == pytest.approx(read("scores.json")["resumed to step 300"]["mIoU"], abs=0.2)


def test_mmsegs_own_api_opens_a_checkpoint():
    sample = inference_model(init_model("small.py", "iter_290.pth", device="cpu"), "two/0.png")
    assert torch.equal(sample.pred_sem_seg.data[0], torch.tensor(pixels("results/masks/0.png")).long())


def test_bfloat16_runs_where_it_keeps_the_masks(run_cli, monkeypatch, capsys):
    def is_half(model="iter_290.pth", **options):
        return Inspector(model, device="cpu", **options).models.segmenters[0].network.is_half

    command = ("inspect", "two/0.png", "--model", "iter_290.pth", "--device", "cpu", "--out", "half")
    monkeypatch.setattr("mmseg_shm.inference.torch_network.has_bfloat16", lambda device: True)
    run_cli(*command)
    assert np.mean(pixels("half/masks/0.png") == pixels("results/masks/0.png")) > 0.999
    assert (is_half(), is_half(float32=True), is_half("depth.pth")) == (True, False, False)
    monkeypatch.setattr("mmseg_shm.inference.torch_network.CHANGED_PIXELS", -1000)
    assert not is_half()
    run_cli(*command)  # As on another machine, which must not do the photos again.
    assert "1 from an earlier run" in capsys.readouterr().out


@pytest.mark.parametrize("model", ["iter_290.pth", "model.onnx"])
def test_a_model_and_rules_give_the_same_findings(run_cli, model):
    run_cli(
        "inspect", "two", "--model", model, "--rules", "rules.yaml", "--mm-per-px", 0.5, "--float32", "--out", "now"
    )
    for name in ("0.png", "3.png"):
        assert np.array_equal(pixels(f"now/masks/{name}"), pixels(f"results/masks/{name}"))
    now, then = defects("now"), defects("results")
    assert now.keys() == then.keys()
    for name, expected in then.items():
        for key in ("kind", "condition_state", "area_px"):
            assert now[name][key] == expected[key]
        for key in ("diameter_mm", "length_mm", "width_mm"):
            assert now[name][key] == pytest.approx(expected[key], abs=expected[f"{key}_error"])


def test_a_model_with_depth_gives_the_same_maps(run_cli):
    run_cli("inspect", "two", "--model", "depth.pth", "--focal-mm", 30, "--sensor-mm", 36, "--out", "now")
    for name in ("label/0.png", "label/3.png", "depth/0.tif", "depth/3.tif"):
        np.testing.assert_allclose(pixels(f"now/masks/{name}"), pixels(f"results_depth/masks/{name}"), atol=1e-3)


def test_the_words_of_a_rules_file_still_name_kinds(run_cli):
    classes = ("--class", "Fuge=1", "Haarriss=2", "Rostfleck=3")
    run_cli("inspect", "two", "--masks", "labels", *classes, "--rules", "rules.yaml", "--mm-per-px", 1, "--out", "now")
    found = {name: (defect["kind"], defect["condition_state"]) for (_, name), defect in defects("now").items()}
    assert found == {"Haarriss": ("crack", "poor"), "Rostfleck": ("stain", "good")}


@pytest.mark.parametrize("part", ["masks", "labelme", "coco.json"])
def test_a_result_folder_is_measured_again(run_cli, part):
    run_cli("inspect", "two", "--masks", f"results/{part}", "--out", "now")
    now, then = ({name: defect["area_px"] for name, defect in defects(one).items()} for one in ("now", "results"))
    assert now == then


def test_a_result_folder_is_run_into_again_unless_it_was_corrected(run_cli, cli_error):
    command = ("inspect", "two", "--model", "model.onnx", "--mm-per-px", 1, "--out", "results")
    written = Path("results/labelme/0.json").read_bytes()
    Path("results/labelme/0.json").write_text("corrected")
    assert "0.json was edited" in cli_error(*command)
    Path("results/labelme/0.json").write_bytes(written)
    run_cli(*command)
    assert {defect["mm_per_px"] for defect in defects("results").values()} == {1}


def test_a_result_folder_opens_in_review_and_compare(run_cli, start_program):
    run_cli("inspect", "two", "--model", "model.onnx", "--out", "now")
    run_cli("compare", "results", "now", "--out", "changes")
    assert set(re.findall(r"new|grown|unchanged|gone", Path("changes/changes.csv").read_text("utf-8"))) == {"unchanged"}

    stored, server = (
        Path("results/inspection.json").read_bytes(),
        start_program("mmseg-shm", "review", Path("results").resolve()),
    )
    address = re.search(r"(http://[^/]+)\S+", server.stdout.readline())
    (photo, _), defect = next(iter(defects("results").items()))
    decision = json.dumps(dict(photo=photo, id=str(defect["id"]), fields=dict(note="seen again"))).encode()
    urlopen(Request(f"{address[0]}decision", decision, {"Content-Type": "application/json", "Origin": address[1]}))
    server.terminate()
    assert server.wait() == 0
    assert all("seen again" in Path("results", name).read_text("utf-8") for name in ("defects.csv", "report.html"))
    assert Path("results/inspection.json").read_bytes() == stored
