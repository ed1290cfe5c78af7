"""``test`` scores the very masks that ``inspect`` writes, and those of a stock model are mmseg's own."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from mmseg.apis import inference_model, init_model
from mmseg.registry import DATASETS
from PIL import Image

from mmseg_shm.configs import load_config
from mmseg_shm.inference.opening import open_model
from mmseg_shm.io.images import read_photo

SEGFORMER = "segformer_mit-b0_8xb2-160k_tokaido-component-540x960"
JOINT = "mti-net_hr18s_8xb2-160k_tokaido-all-540x960"
SMALL_RESNET = {
    "model.backbone": dict(_delete_=True, type="ResNetV1c", depth=18, stem_channels=16, base_channels=16),
    "model.decode_head.in_channels": [16, 32, 64, 128],
}
LOAD, LOAD_LABELS, PACK = (dict(type=name) for name in ("LoadImageFromFile", "LoadLabels", "PackLayers"))
SLIDING = dict(mode="slide", crop_size=(64, 96), stride=(48, 64))


def seen_through(step):
    pipeline = [LOAD, step, LOAD_LABELS, PACK]
    return dict.fromkeys(("test_pipeline", "test_dataloader.dataset.pipeline"), pipeline)


SHRUNK = seen_through(dict(type="ShrinkPhoto", longest_side=160))
STOCK = {"model.backbone.init_cfg": None, **seen_through(dict(type="Resize", scale=(400, 130), keep_ratio=True))}
SIGMOID = dict(num_classes=2, out_channels=1, threshold=0.6, loss_decode=dict(use_sigmoid=True))
MODELS = {
    "tiled cracks": ("cracks", {**SMALL_RESNET, "model.test_cfg": SLIDING}),
    "shrunk components": ("maskformer_tiny_tokaido-component", SHRUNK),
    "two layers and depth": (JOINT, SHRUNK),
    "stock, sliding": (SEGFORMER, {**STOCK, "model.test_cfg": SLIDING}),
    "stock, one channel": ("cracks", {}),
}


@pytest.fixture(scope="module")
def crack_config(tmp_path_factory, quakecity_root, run_cli):
    config = tmp_path_factory.mktemp("init") / "cracks.py"
    folders = ("--images", quakecity_root / "image", "--labels", quakecity_root / "label/crack")
    run_cli("init", *folders, "--class", "crack=1", "--unlabelled", "skip", "--val-share", 0.3, "--out", config)
    return config


@pytest.fixture(params=MODELS)
def model(request, crack_config, quick_config, trained, with_varied_answers):
    name, options = MODELS[request.param]
    if request.param == "stock, one channel":
        stock = load_config(SEGFORMER, {"model.backbone.init_cfg": None, "model.decode_head": SIGMOID}).model
        options = {"model": dict(stock, _delete_=True), "optim_wrapper.type": "OptimWrapper"}
    config = quick_config(crack_config if name == "cracks" else name, **options, **{"train_cfg.max_iters": 2})
    run = trained(config)
    dataset = DATASETS.build(load_config(str(run.config)).test_dataloader.dataset)
    samples = [dataset.get_data_info(index) for index in range(len(dataset))]
    return run.config, with_varied_answers(run.checkpoint, Path(samples[0]["img_path"])), samples


def test_inspect_writes_the_masks_that_test_scored(model, run_cli, tmp_path):
    config, checkpoint, samples = model
    run_cli("test", config, checkpoint, "--out", tmp_path / "tested", "--work-dir", tmp_path)
    printed = json.loads(next(tmp_path.glob("*/2*.json")).read_text())
    card = open_model(checkpoint).card
    confusion = np.zeros((256, 256), int)
    for number, sample in enumerate(samples):
        photo, out = Path(sample["img_path"]), tmp_path / f"inspected{number}"
        lens = ["--focal-mm", sample["focal_px"], "--sensor-mm", 192] if sample["focal_px"] else []
        run_cli("inspect", photo, "--model", checkpoint, "--out", out, "--min-area", 10**6, "--float32", *lens)
        for task in card.tasks:
            folder, suffix = task if len(card.tasks) > 1 else "", ".tif" if task == "depth" else ".png"
            tested = np.asarray(Image.open(tmp_path / "tested" / folder / f"{sample['name']}{suffix}"))
            inspected = np.asarray(Image.open(out / "masks" / folder / f"{photo.stem}{suffix}"))
            if task == "depth":
                np.testing.assert_allclose(cv2.resize(inspected, tested.shape[::-1]), tested, rtol=1e-5)
            else:
                assert np.array_equal(inspected, tested)
            if task == card.tasks[0] and (labels := sample["label_files"]["gt_seg_map"]):
                truth = cv2.resize(labels.read(), tested.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
                np.add.at(confusion, (truth, inspected), 1)
    assert 100 * confusion.trace() / confusion[:255].sum() == pytest.approx(printed["aAcc"])

    # mmseg's own prediction is the independent answer.
    own = init_model(str(config), str(checkpoint), device="cpu")
    photo = read_photo(Path(samples[0]["img_path"]))
    expected = inference_model(own, photo).pred_sem_seg.data[0].numpy()
    assert (open_model(checkpoint)(photo).maps[card.tasks[0]] == expected).mean() > 0.999


def test_a_pipeline_that_no_card_can_state_is_tested_in_its_own_way_and_not_inspected(
    quick_config, trained, run_cli, cli_error, tokaido_root, tmp_path
):
    run = trained(quick_config("maskformer_tiny_tokaido-component", **seen_through(dict(type="AdjustGamma", gamma=2))))
    run_cli("test", run.config, run.checkpoint, "--work-dir", tmp_path)
    message = cli_error("inspect", tokaido_root / "images_puretex", "--model", run.checkpoint, "--out", tmp_path / "x")
    assert "passed AdjustGamma" in message
