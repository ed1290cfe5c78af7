import copy
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mmseg.registry import DATASETS
from PIL import Image

from mmseg_shm.configs import load_config
from mmseg_shm.datasets.tokaido import TokaidoDataset
from mmseg_shm.datasets.transforms.copy_paste import GroupedCopyPaste, Pools, group_region
from mmseg_shm.errors import InputError

CONFIG = "maskformer_swin-t_8xb2-160k_tokaido-component-540x960"
RAIL, SLEEPER = 2, 3
POOLS = Pools("gt_seg_map", [RAIL, SLEEPER], np.array([0]), np.array([1]))
SOURCE, TARGET = 200, 50
seeds = st.integers(0, 10**6)


def label_maps(*classes):
    return arrays(np.uint8, (6, 8), elements=st.sampled_from(classes)).map(
        lambda cells: cells.repeat(4, 0).repeat(4, 1)
    )


def sample(labels, tag):
    """The photo, the second layer and the depth all tell which sample a pixel came from."""
    fields = {
        "gt_seg_map": labels,
        "gt_seg_map_origin": np.full_like(labels, tag),
        "gt_depth_map": np.full(labels.shape, tag, np.float32),
    }
    return {"img": np.full((*labels.shape, 3), tag, np.uint8), **fields, "seg_fields": list(fields)}


def paste(source, target, seed, **options):
    transform = GroupedCopyPaste([["rail", "sleeper"]], **options)
    return transform.paste(source, target, POOLS, np.random.default_rng(seed))


@given(label_maps(0, 1, RAIL, SLEEPER), label_maps(0, 1, 255), seeds)
def test_without_jitter_the_group_lands_in_place_and_all_else_is_untouched(source_labels, target_labels, seed):
    source, target = sample(source_labels, SOURCE), sample(target_labels, TARGET)
    target["img"] = np.random.default_rng(seed).integers(256, size=(24, 32, 3), dtype=np.uint8)
    originals = copy.deepcopy((source, target))
    result = paste(source, target, seed, zoom=(1, 1), flip=0)
    group = np.isin(source_labels, [RAIL, SLEEPER])
    for field in ("img", "gt_seg_map", "gt_seg_map_origin"):
        assert np.array_equal(result[field][group], source[field][group])
        assert np.array_equal(result[field][~group], target[field][~group])
    np.testing.assert_equal((source, target), originals)


@given(label_maps(0, 1, RAIL, SLEEPER, 255), label_maps(0, 1), seeds)
def test_under_jitter_a_group_never_splits_and_nothing_else_moves(source_labels, target_labels, seed):
    target = sample(target_labels, TARGET)
    result = paste(sample(source_labels, SOURCE), target, seed)
    pasted = result["gt_seg_map_origin"] == SOURCE
    assert np.array_equal(result["img"][..., 0] == SOURCE, pasted)
    assert set(np.unique(result["gt_seg_map"][pasted])) <= {RAIL, SLEEPER, 255}
    assert set(np.unique(result["gt_seg_map"][~pasted])) <= {0, 1, 255}
    # If both classes move as one, it makes no difference to the region which of them a pixel has.
    all_rail = np.where(source_labels == SLEEPER, RAIL, source_labels).astype(np.uint8)
    assert np.array_equal(paste(sample(all_rail, SOURCE), target, seed)["gt_seg_map_origin"] == SOURCE, pasted)


@given(label_maps(0, RAIL), st.sampled_from([0.5, 1.0, 2.0]), seeds)
def test_pasting_leaves_no_false_depth(source_labels, zoom, seed):
    target = sample(np.zeros((24, 32), np.uint8), TARGET)
    result = paste(sample(source_labels, SOURCE), target, seed, zoom=(zoom, zoom))
    assert np.array_equal(result["gt_depth_map"], (result["gt_seg_map_origin"] == TARGET) * TARGET / zoom)


def test_source_and_target_are_flipped_on_their_own():
    source_labels, target_labels = np.zeros((2, 2, 4), np.uint8)
    source_labels[0, 0], target_labels[1, 0] = RAIL, 1
    results = (paste(sample(source_labels, 1), sample(target_labels, 2), seed, zoom=(1, 1)) for seed in range(40))
    assert {tuple(result["gt_seg_map"].argmax(1)) for result in results} == {(0, 0), (0, 3), (3, 0), (3, 3)}


def test_the_seam_within_a_group_moves_with_it_but_not_the_rim():
    labels = np.array([[255, RAIL, 255, 255, SLEEPER, 0, RAIL, 255, 0, 0, 0]], np.uint8)
    assert group_region(labels, [RAIL, SLEEPER], seam=2).tolist() == [[0, 1, 1, 1, 1, 0, 1, 0, 0, 0, 0]]


@pytest.fixture(scope="module")
def paper_settings(tokaido_root):
    return load_config(CONFIG, data_root=tokaido_root).train_dataloader.dataset


@pytest.mark.parametrize("split_by", ["scene", "frame"])
@pytest.mark.parametrize("split_seed", range(6))
def test_no_validation_photo_is_ever_pasted_from_or_onto(tokaido_root, paper_settings, split_seed, split_by):
    settings = copy.deepcopy(paper_settings)
    settings.dataset.update(split_seed=split_seed, split_by=split_by)
    dataset = DATASETS.build(settings)
    (pools,) = dataset.copy_paste.pools
    used = {dataset.dataset.get_data_info(index)["name"] for index in (*pools.sources, *pools.targets)}
    validation = TokaidoDataset(tokaido_root, split="val", split_seed=split_seed, split_by=split_by)
    assert len(pools.sources)
    assert not used & {entry.name for entry in validation.entries()}


@pytest.fixture
def stock_dataset(tmp_path):
    """mmseg's own data set class. Rail covers 0, 0, 1/16 and 1/2 of its four photos."""
    for folder in ("photos", "masks"):
        (tmp_path / folder).mkdir()
    for index, rows in enumerate((0, 0, 1, 8)):
        labels = np.zeros((16, 16), np.uint8)
        labels[:rows] = 1
        Image.fromarray(labels).save(tmp_path / f"masks/{index}.png")
        Image.new("RGB", (16, 16), (index * 60,) * 3).save(tmp_path / f"photos/{index}.png")
    return dict(
        type="BaseSegDataset",
        data_root=str(tmp_path),
        img_suffix=".png",
        data_prefix=dict(img_path="photos", seg_map_path="masks"),
        metainfo=dict(classes=["ground", "rail"]),
        pipeline=[dict(type="LoadImageFromFile"), dict(type="LoadAnnotations")],
    )


def corners(dataset, seed, passes=60):
    """Of each sample in each pass: the photo that its top row is from, and the one that its bottom row is from."""
    np.random.seed(seed)  # noqa: NPY002
    samples = [dataset[index] for _ in range(passes) for index in range(len(dataset))]
    return np.array([sample["img"][[0, -1], 0, 0] // 60 for sample in samples]).reshape(passes, -1, 2)


@pytest.mark.parametrize(("unpasted", "targets"), [(0, {0, 1, 2}), (0.5, {0, 1, 2, 3}), (1, {3})])
def test_pasted_samples_are_added_to_the_set(stock_dataset, unpasted, targets):
    transform = dict(type="GroupedCopyPaste", groups=[["rail"]], share=1 / 3, zoom=(1, 1), unpasted=unpasted)
    dataset = DATASETS.build(dict(type="CopyPasteDataset", dataset=stock_dataset, copy_paste=transform, pipeline=[]))
    found = corners(dataset, 1)
    assert found.shape[1] == 6
    assert (found[:, :4] == np.arange(4)[:, None]).all()
    assert (found[:, 4:, 0] == 3).all()
    assert set(found[:, 4:, 1].flat) == targets  # Targets are the photos below the mean share.
    assert np.array_equal(corners(dataset, 1), found)
    assert np.array_equal(corners(dataset, 2), found) == (unpasted == 1)


def test_in_mmsegs_own_wrapper_pastes_replace_only_photos_that_are_no_sources(stock_dataset):
    transform = dict(type="GroupedCopyPaste", groups=[["rail"]], share=0.34, zoom=(1, 1))
    found = corners(DATASETS.build(dict(type="MultiImageMixDataset", dataset=stock_dataset, pipeline=[transform])), 1)
    assert (found[:, :3, 0] == 3).mean() == pytest.approx(0.34, abs=0.07)
    assert (found[:, 3] == 3).all()


def test_no_zoom_makes_a_depth_that_tokaido_cannot_have(tokaido_root):
    options = {"train_dataloader.dataset.copy_paste.share": 0.7}
    config = load_config("mti-net_hr18s_8xb2-160k_tokaido-all-540x960", options, tokaido_root)
    depths = [sample["data_samples"].gt_depth_map.data for sample in DATASETS.build(config.train_dataloader.dataset)]
    measured = np.concatenate([metres[metres > 0] for metres in depths])
    assert 0.5 <= measured.min() < 2
    assert 25 < measured.max() <= 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(groups=[["rial"]]), "The classes are ground, rail"),
        (dict(groups=["rail"]), "must hold lists"),
        (dict(groups=[["rail"]], source_share=0.9), "found 0 and 4"),
    ],
)
def test_settings_that_cannot_paste_are_refused(stock_dataset, options, message):
    transform = dict(type="GroupedCopyPaste", **options)
    with pytest.raises(InputError, match=message):
        DATASETS.build(dict(type="CopyPasteDataset", dataset=stock_dataset, copy_paste=transform, pipeline=[]))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/**/*.*")}


@pytest.mark.parametrize(
    "name",
    [
        "maskformer_tiny_tokaido-component",
        pytest.param("mti-net_hr18s_8xb2-160k_tokaido-all-540x960", marks=pytest.mark.slow),
    ],
)
def test_offline_images_resume_and_train(quick_config, run_cli, cli_error, tmp_path, name):
    config, whole, resumed = quick_config(name, **{"train_cfg.max_iters": 2}), tmp_path / "whole", tmp_path / "resumed"
    run_cli("copy-paste", config, "--out", whole, "--count", 8)
    run_cli("copy-paste", config, "--out", resumed, "--count", 5)
    (resumed / "images/000002.png").unlink()
    (written,) = resumed.glob("*_pasted.py")
    assert "no complete set" in cli_error("train", written, "--work-dir", tmp_path / "run")
    kept = (resumed / "images/000001.png").stat().st_ino
    run_cli("copy-paste", config, "--out", resumed, "--count", 8)
    assert contents(resumed) == contents(whole)
    assert (resumed / "images/000001.png").stat().st_ino == kept
    assert Image.open(whole / "contact_sheet.jpg").width > 1900

    dataset = DATASETS.build(load_config(str(written)).train_dataloader.dataset)
    assert len(dataset) == len(dataset.dataset) + 8
    assert set(dataset[len(dataset) - 1]["data_samples"].keys()) == set(dataset[0]["data_samples"].keys())
    run_cli("train", written, "--work-dir", tmp_path / "run")

    assert "other data, settings or seed" in cli_error("copy-paste", config, "--out", whole, "--seed", 1)
    other_split = "train_dataloader.dataset.dataset.split_by=frame"
    assert "validation photos" in cli_error(
        "train", written, "--work-dir", tmp_path / "x", "--cfg-options", other_split
    )


def test_a_wanted_share_is_reached_and_the_table_is_true(tokaido_root, run_cli, cli_error, capsys, tmp_path):
    run_cli("copy-paste", CONFIG, "--data-root", tokaido_root, "--reach", "rail=1.5", "--out", tmp_path)
    printed = float(re.search(r"\| rail +\| +[\d.]+ \| +([\d.]+)", capsys.readouterr().out)[1])
    originals = TokaidoDataset(tokaido_root, pipeline=[dict(type="LoadImageFromFile"), dict(type="LoadLabels")])
    labels = np.stack([*(item["gt_seg_map"] for item in originals), *map(Image.open, tmp_path.glob("labels/*.png"))])
    assert printed == pytest.approx(100 * (labels == 5).sum() / (labels != 255).sum(), abs=0.006)
    assert printed == pytest.approx(1.5, rel=0.25)
    assert "no number of them" in cli_error("copy-paste", CONFIG, "--data-root", tokaido_root, "--reach", "rail=60")
