"""``inspect --model`` and the ``Inspector``."""

import json
import shutil
import struct
import sys
import zlib

import numpy as np
import pytest
import torch
from PIL import Image

from mmseg_shm import Inspector
from mmseg_shm.errors import InputError
from mmseg_shm.evaluation.thin import centre_line_counts, centre_line_f1
from mmseg_shm.io.images import write_picture
from mmseg_shm.synthetic.drawn_cracks import random_crack

JOINT = "mti-net_hr18s_8xb2-160k_tokaido-all-540x960"


@pytest.fixture
def photos(tokaido_root, tmp_path):
    """Names that repeat, in every image mode."""
    photo = Image.open(next(tokaido_root.glob("img_syn_raw/test/*.png")))
    images = {
        "flight1/DJI_0001.JPG": photo,
        "flight2/DJI_0001.JPG": photo.rotate(180),
        "橋 1.png": photo.convert("RGBA"),
        "橋 1.tif": Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 257),
    }
    for name, image in images.items():
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(tmp_path / "photos" / name)
    return tmp_path / "photos"


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*") if path.suffix != ".json")


def test_a_lone_checkpoint_writes_masks_and_overlays_that_mirror_the_tree(trained, run_cli, photos, tmp_path):
    checkpoint = shutil.copy(trained().checkpoint, tmp_path / "model.pth")
    for out in ("earlier", "out", "out"):  # A run must not take another's results for photos.
        run_cli("inspect", photos, "--model", checkpoint, "--out", photos / out)
    names = ["flight1/DJI_0001", "flight2/DJI_0001", "橋 1.png", "橋 1.tif"]
    assert files(photos / "out/masks") == [f"{name}.png" for name in names]
    assert files(photos / "out/overlays") == [f"{name}.jpg" for name in names]
    mask = Image.open(photos / "out/masks/flight2/DJI_0001.png")
    assert np.array_equal(mask, Inspector(checkpoint)(photos / "flight2/DJI_0001.JPG").maps["component"])
    assert Image.open(photos / "out/overlays/flight2/DJI_0001.jpg").height > mask.height  # The legend.


def test_every_layer_and_depth_is_written_and_measures_the_same_again(trained, run_cli, photos, tmp_path):
    checkpoint, photo, out = trained(JOINT).checkpoint, photos / "橋 1.png", tmp_path / "out"
    lens = ("--focal-mm", 30, "--sensor-mm", 36)
    run_cli("inspect", photo, "--model", checkpoint, *lens, "--out", out)
    assert files(out / "masks") == ["component/橋 1.png", "damage/橋 1.png", "depth/橋 1.tif"]
    assert len(files(out / "overlays")) == 3
    metres = Inspector(checkpoint, focal_mm=30, sensor_mm=36)(photo).maps["depth"]
    assert np.array_equal(Image.open(out / "masks/depth/橋 1.tif"), metres)

    corrected = Image.open(out / "masks/damage/橋 1.png").convert("RGB")
    corrected.paste((0, 0, 0), (0, 0, *corrected.size))
    corrected.paste((255, 40, 40), (10, 10, 50, 40))
    corrected.save(out / "masks/damage/橋 1.png")
    run_cli("inspect", photo, "--masks", out / "masks", *lens, "--out", tmp_path / "again")
    (record,) = json.loads((tmp_path / "again/inspection.json").read_text())["photos"]
    assert [(one["area_px"], one["scale_source"]) for one in record["defects"]] == [(1200, "predicted_depth")]
    assert (
        record["components"][0]["name"]
        == json.loads((out / "inspection.json").read_text())["photos"][0]["components"][0]["name"]
    )


def test_two_models_and_never_the_results_of_another(trained, run_cli, photos, tmp_path, capsys):
    damage, out = trained("maskformer_tiny_tokaido-damage").checkpoint, tmp_path / "out"
    run_cli("inspect", photos, "--model", damage, "--out", out)
    run_cli("inspect", photos, "--model", trained().checkpoint, "--model", damage, "--out", out)
    assert {name.split("/")[0] for name in files(out / "masks")} == {"component", "damage"}
    assert "earlier run" not in capsys.readouterr().out


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)) + chunk(b"IDAT")


def test_bad_photos_are_named_and_the_rest_go_on(trained, cli_error, photos, tmp_path):
    whole = (photos / "flight1/DJI_0001.JPG").read_bytes()
    (photos / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    (photos / "huge.png").write_bytes(png_header(20_000, 15_001))
    message = cli_error("inspect", photos, "--model", trained().checkpoint, "--out", tmp_path / "out")
    assert "cut.jpg cannot be read" in message
    assert "huge.png has more than 300 megapixels" in message
    assert len(files(tmp_path / "out/masks")) == 4
    assert "cut.jpg cannot be read" in (tmp_path / "out/report.html").read_text()


def test_wrong_inputs_are_named(trained, cli_error, photos, tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "bare.pth")
    (tmp_path / "text.onnx").write_text("no")
    (tmp_path / "mine/masks").mkdir(parents=True)
    good, out = trained().checkpoint, tmp_path / "out"
    for source, model, folder, message in (
        (tmp_path / "absent", good, out, "no photo or folder"),
        (photos, tmp_path / "absent.pth", out, "no checkpoint at"),
        (photos, tmp_path / "bare.pth", out, "bare.pth holds no config and classes"),
        (photos, tmp_path / "text.onnx", out, "text.onnx is not a whole model"),
        (photos, photos / "橋 1.png", out, "橋 1.png is not a checkpoint"),
        (photos, good, photos, "among the photos"),
        (photos, good, tmp_path / "mine", "is not from an inspection"),
    ):
        assert message in cli_error("inspect", source, "--model", model, "--out", folder)
    assert not out.exists()


def test_the_inspector_takes_arrays_and_refuses_a_scale_that_it_cannot_have(trained):
    photo = np.zeros((40, 60, 3), np.uint8)
    assert Inspector(trained().checkpoint)(photo).maps["component"].shape == (40, 60)
    with pytest.raises(InputError, match="must be uint8"):
        Inspector(trained().checkpoint)(photo / 255)
    with pytest.raises(InputError, match="does not say its focal length"):
        Inspector(trained().checkpoint, distance_m=3)(photo)


def test_the_ready_model_finds_a_drawn_crack_and_needs_no_torch(run_program, rows, tmp_path):
    rng = np.random.default_rng(3)
    crack, grain = random_crack(rng, (400, 500)), rng.normal(160, 4, (400, 500))
    write_picture(tmp_path / "photos/a.jpg", (grain * crack.light).clip(0, 255).astype(np.uint8))
    write_picture(tmp_path / "photos/sound.jpg", grain.astype(np.uint8))
    script = "import sys; from mmseg_shm.cli.app import main; main(sys.argv[1:]); assert 'torch' not in sys.modules"
    run_program(sys.executable, "-c", script, "inspect", tmp_path / "photos", "--out", tmp_path / "out")
    assert {row["photo"] for row in rows(tmp_path / "out")} == {"a.jpg"}
    found = np.asarray(Image.open(tmp_path / "out/masks/a.png")) == 1
    assert centre_line_f1(np.array(centre_line_counts(crack.mask, found, 4))) > 0.85
    assert "finds cracks only" in (tmp_path / "out/report.html").read_text()
