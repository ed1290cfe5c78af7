"""The data that the papers' methods are compared on. Each set is made once, in the bench's folder."""

import shutil
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from mmseg.registry import DATASETS

from mmseg_shm.cli.app import main as mmseg_shm
from mmseg_shm.configs import load_config
from mmseg_shm.datasets.census import dataset_coverage
from mmseg_shm.synthetic.quakecity import write_quakecity
from mmseg_shm.synthetic.tokaido import write_tokaido
from mmseg_shm.synthetic.viaduct_views import TRACKS, view_of

FRAMES = 8
# Tokaido has 0.18% of sleeper. Keeping one photo of the tracks in three brings the rendered 0.45% close to that.
TRACKS_KEPT_ONE_IN = 3


def viaducts(folder: Path, scarce: bool) -> list[Path]:
    """The set to train and validate on, and the held-out one. ``scarce`` ones have few photos of the tracks."""
    roots = []
    for seed, scenes in enumerate((60, 30)):
        write = partial(write_tokaido, scenes=scenes, frames=FRAMES, test_scenes=0, textures=scenes // 3, width=384)
        root = _made_once(folder / f"viaducts-{seed}", partial(write, seed=seed))
        if scarce:
            root = _made_once(folder / f"scarce-viaducts-{seed}", partial(_with_few_tracks, root))
        roots.append(root)
    return roots


def buildings(folder: Path) -> list[Path]:
    write = partial(write_quakecity, frames=FRAMES, test_flights=0, width=160)
    return [
        _made_once(folder / f"buildings-{seed}", partial(write, flights=flights, seed=seed))
        for seed, flights in enumerate((50, 20))
    ]


def nyu_config(folder: Path, nyu: Path) -> Path:
    config = folder / "nyu.py"
    arguments = ["init", "--depth-unit", "mm", "--out", str(config)]
    for prefix, split in (("--", "train"), ("--test-", "test")):
        for option, part in (("images", "image"), ("labels", "label"), ("depth", "depth")):
            arguments += [prefix + option, str(nyu / split / part)]
    if not config.exists() and mmseg_shm(arguments):
        raise SystemExit(1)
    return config


def rarest_classes(config: Path, number: int) -> list[str]:
    dataset = DATASETS.build(load_config(str(config)).train_dataloader.dataset.dataset)
    (coverage,) = dataset_coverage(dataset)
    return [dataset.metainfo["classes"][index] for index in np.argsort(coverage.sum(0))[:number]]


def _made_once(root: Path, write: Callable[[Path], None]) -> Path:
    if not root.exists():
        unfinished = root.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        write(unfinished)
        unfinished.rename(root)
    return root


def _with_few_tracks(whole: Path, root: Path) -> None:
    shutil.copytree(whole, root)
    rows, tracks_seen = (whole / "files_train.csv").read_text().splitlines(keepends=True), count()
    kept = [
        row
        for number, row in enumerate(rows)
        if view_of(*divmod(number, FRAMES)) is not TRACKS or next(tracks_seen) % TRACKS_KEPT_ONE_IN == 0
    ]
    (root / "files_train.csv").write_text("".join(kept))
