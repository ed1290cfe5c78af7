import shutil
import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import Image

from mmseg_shm.images import read_photo
from mmseg_shm.trained_model import TrainedModel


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
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def test_a_lone_checkpoint_writes_masks_and_overlays_that_mirror_the_tree(trained, run_cli, photos, tmp_path):
    checkpoint = shutil.copy(trained().checkpoint, tmp_path / "model.pth")
    for _ in range(2):  # The second run must not take the first one's results for photos.
        run_cli("inspect", photos, "--model", checkpoint, "--out", photos / "out")
    names = ["flight1/DJI_0001", "flight2/DJI_0001", "橋 1.png", "橋 1.tif"]
    assert files(photos / "out/masks") == [f"{name}.png" for name in names]
    assert files(photos / "out/overlays") == [f"{name}.jpg" for name in names]
    mask = Image.open(photos / "out/masks/flight2/DJI_0001.png")
    assert np.array_equal(mask, TrainedModel(checkpoint)(read_photo(photos / "flight2/DJI_0001.JPG"))["component"])
    assert Image.open(photos / "out/overlays/flight2/DJI_0001.jpg").height > mask.height  # The legend.


def test_every_layer_and_depth_is_written(trained, run_cli, photos, tmp_path):
    checkpoint = trained("mti-net_hr18s_8xb2-160k_tokaido-all-540x960").checkpoint
    run_cli("inspect", photos / "橋 1.png", "--model", checkpoint, "--out", tmp_path / "out")
    assert files(tmp_path / "out/masks") == ["component/橋 1.png", "damage/橋 1.png", "depth/橋 1.tif"]
    assert len(files(tmp_path / "out/overlays")) == 3
    expected = TrainedModel(checkpoint)(read_photo(photos / "橋 1.png"))["depth"]
    assert np.array_equal(Image.open(tmp_path / "out/masks/depth/橋 1.tif"), expected)


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)) + chunk(b"IDAT")


def test_bad_photos_are_named_and_the_rest_go_on(trained, cli_error, photos, tmp_path):
    whole = (photos / "flight1/DJI_0001.JPG").read_bytes()
    (photos / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    (photos / "huge.png").write_bytes(png_header(30_000, 30_000))
    message = cli_error("inspect", photos, "--model", trained().checkpoint, "--out", tmp_path / "out")
    assert "cut.jpg cannot be read" in message
    assert "huge.png has more than" in message
    assert len(files(tmp_path / "out/masks")) == 4


def test_wrong_inputs_are_named(trained, cli_error, photos, tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "bare.pth")
    (tmp_path / "mine/masks").mkdir(parents=True)
    good, out = trained().checkpoint, tmp_path / "out"
    for source, model, folder, message in (
        (tmp_path / "absent", good, out, "no photo or folder"),
        (photos, tmp_path / "absent.pth", out, "no checkpoint at"),
        (photos, tmp_path / "bare.pth", out, "bare.pth holds no config and classes"),
        (photos, photos / "橋 1.png", out, "橋 1.png is not a checkpoint"),
        (photos, good, photos, "among the photos"),
        (photos, good, tmp_path / "mine", "is not from an inspection"),
    ):
        assert message in cli_error("inspect", source, "--model", model, "--out", folder)
    assert not out.exists()
