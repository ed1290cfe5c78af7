from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from mmengine.optim import build_optim_wrapper
from mmseg.registry import DATASETS, MODELS, PARAM_SCHEDULERS

from mmseg_shm.configs import SHIPPED, load_config, shipped_configs
from mmseg_shm.engine.runner import build_runner
from mmseg_shm.evaluation.curves import read_history
from mmseg_shm.io.images import write_picture
from mmseg_shm.layers import layers_of, tasks_of

SWIN_T = "maskformer_swin-t_8xb2-160k_tokaido-component-540x960"
MTI_NET = "mti-net_hr18s_1xb22-200e_quakecity-544x960"
TABLE_4 = [
    "maskformer_r101_8xb2-90k_tokaido-component-nopaste-512x640",
    "maskformer_swin-l-in22k_8xb2-90k_tokaido-component-nopaste-512x640",
    "maskformer_swin-l_8xb2-90k_tokaido-component-nopaste-512x640",
    "maskformer_swin-l_8xb2-90k_tokaido-component-512x640",
    "maskformer_swin-l_8xb2-90k_tokaido-component-540x960",
    "maskformer_swin-l_8xb2-160k_tokaido-component-540x960",
]


@pytest.fixture
def open_cracks(tmp_path, monkeypatch):
    """One photo in each folder of the ready model's sets."""
    monkeypatch.setenv("OPEN_CRACKS_MASKS", "masks")
    crackseg = (f"crackseg/{split}/images" for split in ("train", "valid", "test"))
    for folder in (*crackseg, "tiles/images", "mdmcs/images", "sound_surfaces/walls", "sound_surfaces/facades"):
        write_picture(tmp_path / folder / "a.jpg", np.full((64, 64, 3), 150, np.uint8))
        write_picture(tmp_path / "masks" / folder / "a.png", np.eye(64, dtype=np.uint8))
    return tmp_path


@pytest.mark.parametrize("name", shipped_configs())
def test_every_config_builds_offline_and_fits_its_data(name, tokaido_root, quakecity_root, open_cracks):
    root = tokaido_root if "tokaido" in name else quakecity_root if "quakecity" in name else open_cracks
    config = load_config(name, data_root=root)
    with torch.device("meta"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            torch, "linspace", lambda *args, plain=torch.linspace: plain(*args, device="cpu")
        )  # Swin reads it.
        head = MODELS.build(config.model).decode_head
    for loader in filter(None, (config.train_dataloader, config.val_dataloader, config.test_dataloader)):
        dataset = DATASETS.build(loader.dataset)
        counts = list(head.layers.values()) if hasattr(head, "layers") else [head.num_classes]
        assert counts == [len(layer.classes) for layer in layers_of(dataset.metainfo)]
        assert getattr(head, "depth", False) == ("depth" in tasks_of(dataset.metainfo))
        assert dataset[0]["inputs"].shape[0] == 3


def test_the_best_config_trains_and_scores_the_same_thin_class(tokaido_root):
    config = load_config("maskformer_swin-l_8xb2-160k_tokaido-best-540x960", data_root=tokaido_root)
    layers = layers_of(DATASETS.build(config.val_dataloader.dataset).metainfo)
    names = [name for layer in layers for name in layer.classes]
    assert [names[place] for place in config.model.decode_head.thin_classes] == config.val_evaluator.thin_classes


# Swin-S and Swin-L are these, deeper or wider.
@pytest.mark.parametrize(
    ("name", "options"),
    [
        (SWIN_T, {"model.backbone.with_cp": True, "train_cfg.accumulate": 2}),
        ("maskformer_swin-b_8xb2-160k_tokaido-damage-540x960", {}),
        ("maskformer_swin-t_8xb2-160k_tokaido-both-540x960", {}),
        ("maskformer_swin-l_8xb2-160k_tokaido-best-540x960", {"model.backbone.depths": [1, 1, 1, 1]}),
        (TABLE_4[0], {}),
        ("mti-net_hr18s_8xb2-160k_tokaido-all-540x960", {}),
        ("single_hr18s_1xb22-200e_quakecity-depth-544x960", {}),
    ],
)
def test_each_family_trains_and_scores(quick_config, tmp_path, name, options):
    brief = {"work_dir": str(tmp_path), "default_hooks.checkpoint": None, "val_dataloader.dataset.indices": 3}
    if "tokaido" in name:
        brief |= {"train_cfg.max_iters": 2, "train_dataloader.dataset.pipeline.0.crop_size": (64, 96)}
    runner = build_runner(load_config(str(quick_config(name)), brief | options))
    runner.train()
    history = read_history(tmp_path)
    assert len(history["loss"]) >= 2
    assert all(0 < loss < 1e4 for loss in history["loss"].values())
    assert "skipped_steps" not in history
    assert {"mIoU", "RMSE"} & history.keys()


def test_each_row_of_table_4_adds_one_ingredient():
    def ingredients(config):
        data = config.train_dataloader.dataset
        swin, ade = "Swin" in config.model.backbone.type, "ade" in config.model.pretrained
        return swin, ade, bool(data.copy_paste), data.pipeline[0].crop_size, config.train_cfg.max_iters

    assert [ingredients(load_config(name)) for name in TABLE_4] == [
        (False, False, False, (512, 640), 90_000),
        (True, False, False, (512, 640), 90_000),
        (True, True, False, (512, 640), 90_000),
        (True, True, True, (512, 640), 90_000),
        (True, True, True, (540, 960), 90_000),
        (True, True, True, (540, 960), 160_000),
    ]


def test_maskformers_parameter_groups(tiny_model):
    model = tiny_model()
    groups = build_optim_wrapper(model, load_config(SWIN_T).optim_wrapper).optimizer.param_groups
    settings = {
        id(parameter): (group["lr"], group["weight_decay"]) for group in groups for parameter in group["params"]
    }
    assert len(settings) == len(list(model.parameters()))
    for name, parameter in model.named_parameters():
        exempt = any(part in name for part in ("norm", ".gn.", "query_embed", "position_bias_table"))
        expected = (1e-5 if name.startswith("backbone") else 1e-4, 0 if exempt else 0.05)
        assert settings[id(parameter)] == pytest.approx(expected), name


def learning_rates(name, model, steps, **scheduler_defaults):
    config = load_config(name)
    wrapper = build_optim_wrapper(model, config.optim_wrapper)
    wrapper.optimizer.step()
    schedulers = [
        PARAM_SCHEDULERS.build({**scheduler_defaults, **cfg, "optimizer": wrapper}) for cfg in config.param_scheduler
    ]
    rates = []
    for _ in range(steps):
        rates.append(wrapper.optimizer.param_groups[0]["lr"])
        for scheduler in schedulers:
            scheduler.step()
    return wrapper.optimizer, rates


@pytest.mark.filterwarnings("ignore:Detected call of")
def test_maskformers_learning_rate_curve():
    optimiser, rates = learning_rates(SWIN_T, torch.nn.Linear(1, 1), 160_000, end=160_000)
    assert type(optimiser) is torch.optim.AdamW
    assert rates[0] == pytest.approx(1e-10)
    for step in (750, 1500, 80_000, 159_000):
        assert rates[step] == pytest.approx(1e-4 * min(1, step / 1500) * (1 - step / 160_000) ** 0.9, rel=2e-3)
    assert rates[-1] == 0


@pytest.mark.filterwarnings("ignore:Detected call of")
def test_mti_nets_optimiser_and_learning_rate_curve():
    optimiser, rates = learning_rates(MTI_NET, torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.BatchNorm1d(1)), 200)
    assert type(optimiser) is torch.optim.Adam
    assert {group["weight_decay"] for group in optimiser.param_groups} == {6e-4}
    assert rates == pytest.approx([1e-4 * (1 - epoch / 200) ** 0.9 for epoch in range(200)])


@pytest.mark.parametrize("method", ["maskformer", "mti_net", "stock"])
def test_the_metafile_and_readme_list_every_config(method):
    folder = SHIPPED / method
    names = {path.stem for path in folder.glob("*.py")}
    models = yaml.safe_load((folder / "metafile.yaml").read_text())["Models"]
    assert {model["Name"] for model in models} == names
    assert all(Path(model["Config"]) == Path("configs", method, f"{model['Name']}.py") for model in models)
    assert [name for name in names if f"{name}.py" not in (folder / "README.md").read_text()] == []


def test_the_same_options_give_the_same_config_again():
    options = {"model.backbone": dict(_delete_=True, type="ResNet", depth=18)}
    for _ in range(2):
        config = load_config("maskformer_swin-t_8xb2-160k_tokaido-component-540x960", options)
        assert config.model.backbone == dict(type="ResNet", depth=18)
