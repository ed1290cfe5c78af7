import numpy as np
import pytest
from PIL import Image

from mmseg_shm.datasets.quakecity import QuakeCityDataset

LOAD = [dict(type="LoadImageFromFile"), dict(type="LoadLabels")]
MAPS = {
    "component": ([0, 6, 100], {0: (202, 150, 150), 6: (193, 134, 1), 100: (70, 70, 70)}),
    "crack": ([1, 1, 0], {1: (255, 0, 0)}),
    "spall": ([0, 1, 0], {1: (255, 192, 203)}),
    "rebar": ([0, 1, 0], {1: (255, 255, 50)}),
    "ds": ([0, 3, 100], {0: (0, 255, 0), 3: (255, 0, 0), 100: (128, 128, 128)}),
}


@pytest.mark.parametrize(("folder", "mode"), [("label", "P"), ("labels", "P"), ("label", "RGB")])
def test_all_five_maps_and_depth(tmp_path, folder, mode):
    images = {"image": Image.new("RGB", (3, 1)), f"{folder}/depth": Image.fromarray(np.array([[0, 51, 255]], np.uint8))}
    for name, (indices, colours) in MAPS.items():
        mask = Image.fromarray(np.array([indices], np.uint8))
        mask.putpalette([part for index in range(101) for part in colours.get(index, (0, 0, 0))])
        images[f"{folder}/{name}"] = mask.convert(mode)
    for name, image in images.items():
        (tmp_path / name).mkdir(parents=True)
        image.save(tmp_path / name / "A10001.png")
    (tmp_path / "train.csv").write_text("A10001.png\n")

    (sample,) = QuakeCityDataset(tmp_path, list(MAPS), depth=True, split="trainval", pipeline=LOAD)
    assert {field: sample[field][0].tolist() for field in sample["seg_fields"]} == {
        "gt_seg_map": [0, 6, 7],
        "gt_seg_map_crack": [1, 1, 0],
        "gt_seg_map_spall": [0, 1, 0],
        "gt_seg_map_rebar": [0, 1, 0],
        "gt_seg_map_ds": [0, 3, 255],
        "gt_depth_map": [0, pytest.approx(1 + 49 / 5), 0],
    }


def test_splits_of_the_real_names(real_data, tmp_path):
    lists = sorted(real_data("quakecity_fragments").glob("twin_models_*_names.txt"))
    names = [f"{line.removesuffix('.png')}.png" for path in lists for line in path.read_text().split()]
    (tmp_path / "train.csv").write_text("\n".join(names))
    train, val = (QuakeCityDataset(tmp_path, split=split).names() for split in ("train", "val"))
    assert len(train) + len(val) == 3805
    assert val
    assert not {name[:2] for name in train} & {name[:2] for name in val}
    assert len(QuakeCityDataset(tmp_path, split="val", split_by="frame")) == 380


def test_whole_flights_are_held_out(quakecity_root):
    train, val = (QuakeCityDataset(quakecity_root, split=split).names() for split in ("train", "val"))
    assert (len(train), len(val), len({name[:2] for name in val})) == (8, 4, 1)
