import json

import numpy as np
import pytest
import torch
from mmseg.registry import DATASETS, MODELS

from mmseg_shm.configs import load_config
from mmseg_shm.inference.card import ModelCard, View
from mmseg_shm.inference.opening import open_model
from mmseg_shm.weights.checkpoints import read_checkpoint

JOINT = "mti-net_hr18s_8xb2-160k_tokaido-all-540x960"


def test_training_stores_the_card_with_the_scores_of_those_very_weights(trained, tokaido_root, capsys):
    run = trained(JOINT)
    capsys.readouterr()
    card = open_model(run.checkpoint).card
    assert "no card" not in capsys.readouterr().err
    assert list(card.layers[1].kinds) == ["background", "crack_or_spall", "rebar"]
    assert card.views["component"] == card.views["depth"] == View(shrink_to=1920)
    assert card.views["damage"].tile

    logged = json.loads(next(run.work_dir.glob("*/vis_data/scalars.json")).read_text().splitlines()[-1])
    assert card.validation["scores"]["RMSE"] == logged["RMSE"]
    assert card.validation["data"] == tokaido_root.name
    assert open_model(run.work_dir / "iter_2.pth").card.validation is None

    entries = DATASETS.build(load_config(str(run.config)).train_dataloader.dataset.dataset).entries()
    assert card.focal_px == pytest.approx(np.median([one.focal_mm for one in entries if one.focal_mm]) / 36 * 192)
    assert ModelCard.from_plain(json.loads(json.dumps(card.plain())), "a file").plain() == card.plain()


def test_a_checkpoint_with_no_card_gets_one_that_is_printed(trained, tmp_path, capsys):
    saved = read_checkpoint(trained().checkpoint)
    stored = ModelCard.from_plain(saved["meta"].pop("card"), "a file")
    del saved["meta"]["dataset_meta"]["layers"][0]["kinds"]
    torch.save(saved, tmp_path / "old.pth")
    card = open_model(tmp_path / "old.pth").card
    assert (card.views, card.layers[0].kinds) == (stored.views, stored.layers[0].kinds)
    assert "component, shrunk to 384 px: non_bridge (background); slab," in capsys.readouterr().err


def test_depth_is_learnt_as_the_cards_lens_would_show_it(tiny_model_config, make_batch):
    config = tiny_model_config()
    config["decode_head"] = dict(type="MTINetHead", in_channels=[16, 32, 64, 128], num_classes=[], depth=True)
    model, losses = MODELS.build(config), []
    model.focal_px = 100
    for focal_px, metres in ((100, 5.0), (300, 15.0), (300, 5.0)):
        batch = make_batch(depth=[torch.full((64, 64), metres)] * 2)
        for sample in batch["data_samples"]:
            sample.set_metainfo({"focal_px": focal_px})
        losses.append(model(**model.data_preprocessor(batch, True), mode="loss")["decode.loss_depth"].item())
    assert losses[0] == pytest.approx(losses[1])
    assert losses[0] != pytest.approx(losses[2])
