import re
import shutil

import numpy as np
import pytest
from PIL import Image

from mmseg_shm.datasets.splits import Split
from mmseg_shm.datasets.tokaido import TokaidoDataset
from mmseg_shm.errors import InputError

LOAD = [dict(type="LoadImageFromFile"), dict(type="LoadLabels")]
ROWS = [
    r".\raw\image_case1_frame1_Scene.png,.\cmp\a.bmp,.\dmg\a.bmp,.\depth\a.png,35.0,True,False",
    r".\raw\image_case2_frame1_Scene.png,.\cmp\b.bmp,.\dmg\b.bmp,.\depth\b.png,35.0,False,True",
    r".\raw\image_case3_frame1_Scene.png,.\cmp\c.bmp,.\dmg\c.bmp,.\depth\c.png,35.0,False,False",
]


@pytest.fixture
def miniature(tmp_path):
    """Three viaduct photos and a texture, written by hand in folders of their own choosing."""
    files = {
        **{f"raw/image_case{case}_frame1_Scene.png": np.zeros((3, 9, 3), np.uint8) for case in (1, 2, 3)},
        **{f"depth/{name}.png": np.array([[0, 13107, 65535]], np.uint16) for name in "abc"},
        "tex/t.png": np.zeros((3, 9, 3), np.uint8),
        "cmp/a.bmp": np.array([[0, 1, 8]], np.uint8),
        "dmg/b.bmp": np.array([[3, 0, 2]], np.uint8),
        "dmg/t.bmp": np.array([[1, 1, 2]], np.uint8),
    }
    for name, pixels in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / name)
    (tmp_path / "files_train.csv").write_text("\n".join(ROWS))
    (tmp_path / "files_puretex_train.csv").write_text(r".\tex\t.png,.\dmg\t.bmp")
    return tmp_path


def tripled(*values):
    return np.tile(np.repeat(values, 3), (3, 1))


def test_each_task_takes_its_own_rows_and_enlarges_their_labels(miniature):
    (component,) = TokaidoDataset(miniature, ["component"], split="trainval", pipeline=LOAD)
    assert np.array_equal(component["gt_seg_map"], tripled(255, 0, 7))
    viaduct, texture = TokaidoDataset(miniature, ["damage"], split="trainval", pipeline=LOAD)
    assert np.array_equal(viaduct["gt_seg_map"], tripled(2, 255, 1))
    assert np.array_equal(texture["gt_seg_map"], tripled(0, 0, 1))


def test_joint_samples_are_blank_where_a_row_has_no_labels(miniature):
    samples = list(TokaidoDataset(miniature, ["component", "damage"], depth=True, split="trainval", pipeline=LOAD))
    labelled = [[(sample[field] != 255).any() for field in ("gt_seg_map", "gt_seg_map_damage")] for sample in samples]
    assert labelled == [[True, False], [False, True], [False, False], [False, True]]
    np.testing.assert_allclose(samples[0]["gt_depth_map"], tripled(0, 0.5 + 29.5 / 5, 0), rtol=1e-6)
    assert not samples[3]["gt_depth_map"].any()


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace("35.0", "35,0").replace("True", "TRUE"),
        lambda text: text.replace(",", "\t"),
        lambda text: "Tokaido,,,,,,\nphoto,cmp,dmg,depth,f,use,use\n" + text.replace("\n", ",,\n,,,,,,\n\n"),
        lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text).replace(",", ", "),
    ],
)
def test_a_list_saved_by_a_spreadsheet_reads_the_same(miniature, resave):
    def entries():
        return TokaidoDataset(miniature, ["component", "damage"], split="trainval").entries()

    expected = entries()
    (miniature / "files_train.csv").write_bytes(resave("\n".join(ROWS)).encode())
    assert entries() == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ROWS[1].replace("True", "WAHR"), "line 2: the flag 'WAHR'"),
        (ROWS[1].removesuffix(",True"), "line 2: expected 7 columns"),
        (ROWS[0], "line 2 repeats the photo of line 1"),
    ],
)
def test_a_bad_row_is_named(miniature, row, message):
    (miniature / "files_train.csv").write_text(f"{ROWS[0]}\n{row}\n")
    with pytest.raises(InputError, match=message):
        TokaidoDataset(miniature)


def test_bad_files_are_named(miniature):
    dataset = TokaidoDataset(miniature, split="trainval", pipeline=LOAD)
    Image.fromarray(np.ones((3, 3), np.uint8)).save(miniature / "cmp/a.bmp")
    with pytest.raises(InputError, match=r"a\.bmp is 3x3, but its photo is 9x3"):
        dataset[0]
    (miniature / "raw/image_case1_frame1_Scene.png").write_bytes(b"not a photo")
    with pytest.raises(InputError, match=r"Scene\.png cannot be read"):
        dataset[0]
    shutil.rmtree(miniature)
    with pytest.raises(InputError, match=r"files_train\.csv is missing"):
        TokaidoDataset(miniature)


def scenes(dataset):
    return {found[0] for entry in dataset.entries() if (found := re.search(r"case\d+", entry.photo))}


def test_every_task_holds_out_the_same_whole_scenes(tokaido_root):
    (component_train, component_val), (damage_train, damage_val) = (
        [scenes(TokaidoDataset(tokaido_root, [layer], split=split)) for split in ("train", "val")]
        for layer in ("component", "damage")
    )
    assert (len(component_train), len(component_val)) == (4, 1)
    assert not component_train & component_val
    assert (damage_train, damage_val) == (component_train, component_val)


def test_the_papers_split_holds_out_a_fifth_of_the_photos(tokaido_root):
    train, val = (TokaidoDataset(tokaido_root, depth=True, split=split, split_by="frame") for split in ("train", "val"))
    assert (len(train), len(val)) == (24, 6)
    assert scenes(train) & scenes(val)


def test_a_split_depends_on_names_and_seed_alone():
    names = [f"case{number}" for number in range(10)]
    # The two smallest of: for n in $(seq 0 9); do printf 0:case$n | sha256sum; done
    expected = ["case3", "case9"]
    assert Split("val", 0.2, 0).select(names, str) == expected
    assert Split("val", 0.2, 0).select(names[::-1], str) == expected[::-1]
    assert Split("val", 0.2, 1).select(names, str) != expected
