import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mmseg_shm.evaluation.curves import panels_of, read_history


def test_help_does_not_import_torch():
    script = "import sys; from mmseg_shm.cli.app import build_parser; build_parser(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_demo_runs_twice_in_its_folder_and_in_no_other(run_cli, cli_error, capsys, tmp_path):
    for _ in range(2):
        run_cli("demo", "--out", tmp_path / "demo", "--scenes", 3, "--cfg-options", "train_cfg.max_iters=2")
        assert "| sleeper" in capsys.readouterr().out
    assert Image.open(tmp_path / "demo/demo.jpg").width > 1500
    assert "not the demo's" in cli_error("demo", "--out", tmp_path)


@pytest.mark.parametrize(
    ("layout", "count", "listed"), [("tokaido", "--scenes", "files_train.csv"), ("quakecity", "--flights", "train.csv")]
)
def test_synth(run_cli, tmp_path, layout, count, listed):
    run_cli("synth", layout, tmp_path, count, 2, "--frames", 3, "--width", 48)
    assert len((tmp_path / listed).read_text().splitlines()) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "maskformer_tiny_tokaido-componen"], "Did you mean maskformer_tiny_tokaido-component?"),
        (
            ["train", "maskformer_tiny_tokaido-component", "--data-root", "nowhere"],
            "nowhere/files_train.csv is missing",
        ),
        (["train", "maskformer_tiny_tokaido-component", "--cfg-options", "oops"], "oops is not KEY=VALUE"),
        (["test", "maskformer_tiny_tokaido-component", "absent.pth"], "no checkpoint at absent.pth"),
        (["plot", "."], "holds no logged loss"),
        (["train", "maskformer_tiny_tokaido-both", "--cfg-options", "layers=damage"], "would change nothing"),
        (["complexity", "maskformer_tiny_tokaido-both", "--cfg-options", "model.head=1"], "has no setting 'head'"),
        (["convert-weights", "absent.pth", "out.pth"], "no weights at absent.pth"),
    ],
)
def test_mistakes_get_one_line(cli_error, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli_error(*arguments)


def test_plot_shows_losses_by_scale_and_task(trained, run_cli, tmp_path):
    runs = [trained().work_dir, trained("mti-net_hr18s_8xb2-160k_tokaido-all-540x960").work_dir]
    run_cli("plot", *runs, "--out", tmp_path / "curves.png")
    assert np.asarray(Image.open(tmp_path / "curves.png")).std() > 10
    assert list(panels_of(read_history(runs[0]))) == ["training loss", "validation mIoU (%)", "validation mAcc (%)"]
    panels = panels_of(read_history(runs[1]))
    assert {"validation RMSE (m)", "validation damage mIoU (%)"} <= panels.keys()
    for task in ("component", "damage", "depth"):
        assert list(panels[f"{task} loss by scale"]) == ["final", "1/4", "1/8", "1/16", "1/32"]


def test_a_resumed_run_replaces_the_steps_that_it_repeats(tmp_path):
    for started, losses in (("1", {1: 9, 2: 8, 3: 7, 4: 6}), ("2", {3: 5})):
        log = tmp_path / started / "vis_data/scalars.json"
        log.parent.mkdir(parents=True)
        log.write_text("".join(json.dumps(dict(loss=loss, step=step)) + "\n" for step, loss in losses.items()) + '{"lo')
    assert read_history(tmp_path)["loss"] == {1: 9, 2: 8, 3: 5}


@pytest.mark.slow
def test_complexity_compares_one_config_with_the_sum_of_others(run_cli, capsys):
    names = [f"maskformer_tiny_tokaido-{task}" for task in ("both", "component")]
    run_cli("complexity", *names, "--size", 64, 96, "--repeats", 1, "--against-sum")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in capsys.readouterr().out.splitlines()]
    figures = {row[0]: list(map(float, row[1:])) for row in rows[2:] if row}
    assert list(figures) == [*names, "sum of the others", "first / sum"]
    assert figures["sum of the others"] == figures[names[1]]
    assert len(figures[names[0]]) == 6
    assert all(value > 0 for value in figures[names[0]])
    assert figures["first / sum"][0] == pytest.approx(1, abs=0.01)


def test_checking_data_imports_no_model(quick_config, run_program, tmp_path):
    config = quick_config("maskformer_tiny_tokaido-component")
    arguments = ("-X", "importtime", "-m", "mmseg_shm", "check", config, "--sheet", tmp_path / "sheet.jpg")
    said = run_program(sys.executable, *arguments)
    assert "mmseg_shm.datasets.tokaido" in said
    assert "mmseg.models" not in said


def test_a_custom_import_that_fails_is_named(quick_config, cli_error):
    config = quick_config("maskformer_tiny_tokaido-component", **{"custom_imports.imports": ["our_heads"]})
    assert "names our_heads in custom_imports, which fails: No module named" in cli_error("check", config)
