"""``init``, then ``train``, ``test`` and ``inspect`` on what it wrote."""

import numpy as np
import pytest
from mmseg.registry import DATASETS
from PIL import Image

from mmseg_shm.configs import load_config

TURNED_RIGHT = 6


@pytest.fixture
def own(tmp_path):
    """Ten photos of a dark stripe with their masks and depth, and the arguments that name them."""
    for folder in ("photos/sub", "masks/sub", "depth/sub"):
        (tmp_path / folder).mkdir(parents=True)
    for index in range(10):
        stripe = np.zeros((48, 64), np.uint8)
        stripe[:, 4 * index : 4 * index + 8] = 255
        name = f"{'sub/' * (index % 2)}Ü {index // 2}"
        Image.fromarray(255 - stripe).save(tmp_path / f"photos/{name}.JPG")
        Image.fromarray(stripe).convert("1" if index % 3 else "RGB").save(tmp_path / f"masks/{name}.png")
        if index:
            Image.fromarray(np.full((24, 32), 2500, np.uint16)).save(tmp_path / f"depth/{name}.png")
    (tmp_path / "photos/._Ü 0.JPG").write_bytes(b"a Mac's resource fork")
    return ["init", "--images", tmp_path / "photos", "--labels", tmp_path / "masks", "--out", tmp_path / "own.py"]


def names(dataset):
    return {dataset.get_data_info(index)["name"] for index in range(len(dataset))}


def test_a_share_is_held_out_and_odd_names_stay_text(own, run_cli, capsys, tmp_path):
    name = 'crack\'s "{{ x }}" \\ 裂'
    run_cli(*own, "--class", f"{name}=255", "--val-share", 0.2)
    assert f"{name}: label value 255, 12.50% of pixels" in capsys.readouterr().out
    config = load_config(str(tmp_path / "own.py"))
    train, val = DATASETS.build(config.train_dataloader.dataset).dataset, DATASETS.build(config.val_dataloader.dataset)
    assert (len(names(train)), len(names(val)), names(train) & names(val)) == (8, 2, set())
    assert train.metainfo["classes"] == ["background", name]


@pytest.mark.parametrize(
    ("rest", "stripe", "thin", "turned"),
    [
        ("background", "north_crack", [1], True),
        ("uncracked", "crack", [1], True),
        ("NoCrack", "Crack", [1], True),
        ("non-crack", "Vertical crack", [1], False),
        ("background", "column", [], False),
    ],
)
def test_class_names_choose_the_centre_line_loss_and_the_turning(own, run_cli, tmp_path, rest, stripe, thin, turned):
    run_cli(*own, "--class", f"{rest}=0", f"{stripe}=255")
    config = load_config(str(tmp_path / "own.py"))
    assert config.model.decode_head.thin_classes == thin
    assert any(step.type == "RandomRotate" for step in config.train_pipeline) == turned
    assert any("vertical" in step.get("direction", ()) for step in config.train_pipeline) == turned


@pytest.mark.parametrize("with_depth", [False, True])
def test_the_config_trains_tests_and_inspects(own, run_cli, capsys, tmp_path, with_depth):
    depth = ["--depth", tmp_path / "depth", "--depth-unit", "mm"] if with_depth else []
    run_cli(*own, "--class", "it's {{ a }} crack=255", "--val-share", 0.3, *depth)
    assert ("for 9 training photos, typically 2.5 m" in capsys.readouterr().out) == with_depth
    config = tmp_path / "own.py"
    options = ["--work-dir", tmp_path / "run", "--cfg-options", "model.pretrained=None", "train_cfg.max_iters=2"]
    run_cli("train", config, *options)
    run_cli("test", config, tmp_path / "run/iter_2.pth", "--tta", *options)
    (scores,) = (tmp_path / "run").glob("*/2*.json")
    assert "IoU.it's {{ a }} crack" in scores.read_text()
    assert "centre_line_IoU.it's {{ a }} crack" in scores.read_text()
    assert ("RMSE" in scores.read_text()) == with_depth
    run_cli("inspect", tmp_path / "photos", "--model", tmp_path / "run/iter_2.pth", "--out", tmp_path / "out")
    assert len(list((tmp_path / "out/masks").rglob("Ü*.*"))) == (20 if with_depth else 10)


def test_a_mask_matches_its_photo_as_viewers_show_it(own, run_cli, tmp_path):
    for path in (tmp_path / "photos").rglob("Ü*"):
        exif = Image.Exif()
        exif[0x0112] = TURNED_RIGHT
        Image.open(path).rotate(90, expand=True).save(path, exif=exif, quality=95)
    run_cli(*own)
    for sample in DATASETS.build(load_config(str(tmp_path / "own.py")).train_dataloader.dataset.dataset):
        assert np.array_equal(sample["img"][..., 0] < 128, sample["gt_seg_map"])


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda root: (root / "masks/Ü 1.png").unlink(), [], "1 of 10 photos have no mask"),
        (lambda root: (root / "masks/Ü 1.png").write_bytes(b"?"), [], "Ü 1.png cannot be read"),
        (lambda root: (root / "photos/Ü 1.JPG").write_bytes(b""), [], "Ü 1.JPG cannot be read"),
        (lambda root: Image.new("L", (48, 64)).save(root / "masks/Ü 1.png"), [], "is 48x64, but its photo is 64x48"),
        (
            lambda root: Image.new("L", (64, 48), 9).save(root / "masks/Ü 1.png"),
            ["--class", "a=255"],
            "Ü 1.png holds 9",
        ),
        (lambda root: (root / "masks").rename(root / "gone"), [], "There is no file or folder"),
        (lambda root: None, ["--class", "a=255", "rust=7"], "has a pixel of the class 'rust'"),
        (lambda root: None, ["--depth", "depth"], "--depth-unit"),
        (lambda root: None, ["--val-images", "photos"], "--val-labels"),
    ],
)
def test_faults_are_named_and_nothing_is_written(own, cli_error, tmp_path, spoil, options, message):
    spoil(tmp_path)
    assert message in cli_error(*own, *options)
    assert not (tmp_path / "own.py").exists()


def test_an_existing_config_is_kept(own, cli_error, tmp_path):
    (tmp_path / "own.py").write_text("mine")
    assert "own.py exists" in cli_error(*own)
    assert (tmp_path / "own.py").read_text() == "mine"


def test_a_photo_that_breaks_in_a_worker_is_named_in_one_line(own, run_cli, cli_error, tmp_path):
    run_cli(*own)
    for path in (tmp_path / "photos").rglob("Ü*"):
        path.write_bytes(path.read_bytes()[:-40])
    options = ["--work-dir", tmp_path / "run", "--cfg-options", "model.pretrained=None"]
    assert ".JPG cannot be read: it is damaged" in cli_error("train", tmp_path / "own.py", *options)
