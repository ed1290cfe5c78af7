"""The whole path in a few minutes, with nothing to download."""

import multiprocessing
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmseg_shm.configs import load_config
from mmseg_shm.engine.runner import build_runner
from mmseg_shm.engine.work_folder import newest_checkpoint
from mmseg_shm.errors import InputError
from mmseg_shm.imaging.pictures import overlay, side_by_side, with_legend
from mmseg_shm.inspection.gauge import Gauge
from mmseg_shm.inspection.models import Models
from mmseg_shm.inspection.rules import load_rules
from mmseg_shm.io.images import read_photo, write_picture
from mmseg_shm.synthetic.drone_flight import write_flight
from mmseg_shm.synthetic.tokaido import write_tokaido
from mmseg_shm.workflows.inspect import Inputs, inspect_photos

CONFIG, STEPS = "maskformer_tiny_tokaido-both", 1800
RARE_PHOTOS_MORE_OFTEN = {"train_dataloader.dataset.copy_paste": dict(unpasted=1.0, share=0.3)}
FRAMES, WIDTH = 8, 384
FLIGHT_FRAMES, FLIGHT_WIDTH, SHOWN_PHOTOS = 8, 576, 4
# Marks a folder as the demo's, whose parts the next run may replace.
MARKER = ".mmseg-shm-demo"
PARTS = ("data", "training", "flight", "inspection")


def run_demo(out: Path, scenes: int, options: Mapping[str, Any]) -> None:
    data, training, flight, inspection = _fresh_parts(out)
    print(f"1/3 Rendering {scenes} viaducts into {data}", flush=True)
    write_tokaido(data, scenes=scenes, frames=FRAMES, test_scenes=0, textures=scenes // 3, width=WIDTH)

    settings = {"work_dir": str(training), "train_cfg.max_iters": STEPS, **RARE_PHOTOS_MORE_OFTEN, **options}
    print(f"2/3 Training a small MaskFormer for components and damage, into {training}", flush=True)
    multiprocessing.set_start_method(None, force=True)  # Rendering has set it, which mmengine would warn of.
    runner = build_runner(load_config(CONFIG, {"default_hooks.logger.interval": STEPS // 10, **settings}, data))
    runner.train()
    checkpoint = newest_checkpoint(training)
    assert checkpoint is not None
    gauge = Gauge(load_rules())
    model = Models.open([checkpoint], gauge.rules.choices, device=None)

    print(f"3/3 Inspecting a flight around another viaduct, with depth maps, in {flight}", flush=True)
    write_flight(flight, scene=scenes, frames=FLIGHT_FRAMES, width=FLIGHT_WIDTH)
    inspect_photos(Inputs(flight / "photos", [checkpoint], depth=flight / "depth"), gauge, inspection)
    write_picture(out / "demo.jpg", _overview(runner.val_dataloader.dataset, model))
    print(f"The model is {checkpoint}, and {out / 'demo.jpg'} shows its components.")


def _fresh_parts(out: Path) -> list[Path]:
    if out.is_dir() and any(out.iterdir()) and not (out / MARKER).exists():
        raise InputError(f"{out} holds files that are not the demo's. Choose a new folder with --out.")
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()
    for part in PARTS:
        shutil.rmtree(out / part, ignore_errors=True)
    return [out / part for part in PARTS]


def _overview(dataset: Any, model: Models) -> np.ndarray:
    """Photos from all over the validation set in a row, above the components found in them."""
    places = np.linspace(0, len(dataset), SHOWN_PHOTOS + 1, dtype=int)[:-1]
    photos = [read_photo(Path(dataset.get_data_info(place)["img_path"])) for place in places]
    tinted = [overlay(photo, model.segment(None, photo, None).maps["component"], model.layers[0]) for photo in photos]
    return with_legend(np.vstack([side_by_side(photos), side_by_side(tinted)]), model.layers[0])
