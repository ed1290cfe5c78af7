"""The competitions' files, decoded by pycocotools and compared with what ``inspect`` predicts."""

import csv
from pathlib import PureWindowsPath

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco

from mmseg_shm import Inspector
from mmseg_shm.evaluation.submission import run_lengths

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # pycocotools' own


def decode(text, height, width):
    starts, lengths = np.array(text.split(), int).reshape(-1, 2).T
    edges = np.column_stack([starts - 1, starts - 1 + lengths]).ravel()
    counts = np.diff(edges, prepend=0, append=height * width).tolist()
    return coco.decode(coco.frPyObjects({"counts": counts, "size": [height, width]}, height, width))


def test_run_lengths_by_hand():
    assert run_lengths(np.array([[1, 1, 0], [0, 1, 1]], bool)) == "1 1 3 2 6 1"
    assert run_lengths(np.zeros((2, 2), bool)) == ""


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_run_lengths_decode_to_the_mask(mask):
    assert np.array_equal(decode(run_lengths(mask), *mask.shape), mask)


def rows_of(path):
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["ImageId", "EncodedPixels"]
    return rows


def test_tokaido_files(trained, run_cli, tokaido_root, tmp_path):
    run = trained("maskformer_tiny_tokaido-both")
    run_cli("submit", run.config, run.checkpoint, "--out", tmp_path)
    viaducts, textures = (
        list(csv.reader((tokaido_root / name).read_text().split()))
        for name in ("files_test.csv", "files_puretex_test.csv")
    )
    wanted = {
        "component": ([row[:2] for row in viaducts if row[5] == "True"], range(2, 8)),
        "damage": ([(row[0], row[2]) for row in viaducts if row[6] == "True"] + textures, (2, 3)),
    }
    model = Inspector(run.checkpoint, float32=True)
    for layer, (listed, class_ids) in wanted.items():
        rows = rows_of(tmp_path / f"submission_{layer}.csv")
        assert [row[0] for row in rows] == [f"{label[:-4]}_{raw}" for _, label in listed for raw in class_ids]
        assert any(row[1] for row in rows)
        for photo, label in listed:
            classes = model(tokaido_root / PureWindowsPath(photo).as_posix()).maps[layer]
            expected = np.asarray(Image.fromarray(classes).resize((640, 360), Image.Resampling.NEAREST)) + 1
            for raw in class_ids:
                assert np.array_equal(decode(dict(rows)[f"{label[:-4]}_{raw}"], 360, 640), expected == raw)


def test_quakecitys_five_files(trained, run_cli, quakecity_root, tmp_path):
    run = trained("mti-net_hr18s_1xb22-200e_quakecity-all-544x960")
    run_cli("submit", run.config, run.checkpoint, "--out", tmp_path)
    model, names = Inspector(run.checkpoint), (quakecity_root / "test.csv").read_text().split()
    maps = {name: model(quakecity_root / "image" / name).maps for name in names}
    for layer, class_ids in dict(component=range(7), crack=[1], spall=[1], rebar=[1], ds=range(4)).items():
        rows = rows_of(tmp_path / f"submission_{layer}.csv")
        assert [row[0] for row in rows] == [f"{name}_{raw}" for name in names for raw in class_ids]
        for image_id, text in rows:
            name, raw = image_id.split("_")
            assert np.array_equal(decode(text, 72, 128), maps[name][layer] == int(raw))
