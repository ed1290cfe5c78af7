"""The whole path in a few minutes, with nothing to download."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner
from tqdm import tqdm

from mmseg_shm.configs import load_config
from mmseg_shm.datasets.synthetic.tokaido import write_tokaido
from mmseg_shm.engine.runner import build_runner, newest_checkpoint
from mmseg_shm.errors import InputError
from mmseg_shm.evaluation.tables import layer_table
from mmseg_shm.images import read_photo, write_picture
from mmseg_shm.inspection.folder import Photo, inspect_photos, list_photos
from mmseg_shm.pictures import overlay, side_by_side, with_legend
from mmseg_shm.progress import progress_bar
from mmseg_shm.trained_model import TrainedModel

CONFIG = "maskformer_tiny_tokaido-component"
FRAMES, WIDTH = 8, 384
SHOWN_PHOTOS = 4
# Marks a folder as the demo's, whose parts the next run may replace.
MARKER = ".mmseg-shm-demo"
PARTS = ("data", "training", "inspection")


def run_demo(out: Path, scenes: int, options: Mapping[str, Any]) -> None:
    data, training, inspection = _fresh_parts(out)
    print(f"1/4 Rendering {scenes} viaducts into {data}", flush=True)
    write_tokaido(data, scenes=scenes, frames=FRAMES, test_scenes=1, textures=0, width=WIDTH)

    config = load_config(CONFIG, {"work_dir": str(training), "log_level": "ERROR", **options}, data)
    print(f"2/4 Training a small MaskFormer with copy-paste into {training}", flush=True)
    runner = build_runner(config)
    report = _Report()
    runner.register_hook(report)
    runner.train()
    checkpoint = newest_checkpoint(training)
    assert checkpoint is not None
    model = TrainedModel(checkpoint)

    print(f"3/4 Scores on {len(runner.val_dataloader.dataset)} photos of rendered viaducts that it did not train on")
    print(layer_table(report.scores, model.layers[0]))

    print("4/4 Inspecting another viaduct", flush=True)
    photos = list_photos(data / "img_syn_raw/test", inspection)
    inspect_photos(photos, model, inspection)
    write_picture(out / "demo.jpg", _overview(photos[:SHOWN_PHOTOS], model))
    print(f"Look at {out / 'demo.jpg'} and {inspection / 'overlays'}. The model is {checkpoint}")


class _Report(Hook):
    """A progress bar in place of mmengine's log, and the last validation scores."""

    bar: tqdm
    scores: dict[str, float]

    def before_train(self, runner: Runner) -> None:
        self.bar = progress_bar(None, "Training", runner.max_iters)

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        self.bar.update()

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        self.scores = metrics

    def after_train(self, runner: Runner) -> None:
        self.bar.close()


def _fresh_parts(out: Path) -> list[Path]:
    if out.is_dir() and any(out.iterdir()) and not (out / MARKER).exists():
        raise InputError(f"{out} holds files that are not the demo's. Choose a new folder with --out.")
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()
    for part in PARTS:
        shutil.rmtree(out / part, ignore_errors=True)
    return [out / part for part in PARTS]


def _overview(photos: list[Photo], model: TrainedModel) -> np.ndarray:
    """The photos in a row, above their predictions."""
    pictures = [read_photo(photo.path) for photo in photos]
    tinted = [overlay(picture, model(picture)["component"], model.layers[0]) for picture in pictures]
    return with_legend(np.vstack([side_by_side(pictures), side_by_side(tinted)]), model.layers[0])
