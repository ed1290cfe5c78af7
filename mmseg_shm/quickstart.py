"""Writes a config for a user's own photos and masks."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mmseg_shm.configs import SHIPPED
from mmseg_shm.datasets.labels.classes import NamedValues, name_values
from mmseg_shm.datasets.labels.depth import METRES_PER_UNIT, DepthFile
from mmseg_shm.datasets.labels.masks import Value, describe, read_mask
from mmseg_shm.datasets.pairing import Folders, Pair, pair_files
from mmseg_shm.errors import InputError
from mmseg_shm.images import check_same_aspect, shown_size
from mmseg_shm.layers import NO_DEPTH, UNLABELLED
from mmseg_shm.progress import map_on_all_cores

MIN_QUERIES = 20
LONGEST_SIDE_WITH_DEPTH = 448


@dataclass(frozen=True)
class Survey:
    """What the folders of each split hold. ``pixels`` counts each class over the training folder."""

    folders: Mapping[str, Folders]
    pairs: Mapping[str, Sequence[Pair]]
    values: NamedValues
    pixels: np.ndarray


def survey(folders: Mapping[str, Folders], class_options: Sequence[str]) -> Survey:
    """Read every mask, so that a fault shows now and not during training."""
    pairs = {split: pair_files(listed) for split, listed in folders.items()}
    if "val" not in folders and len(pairs["train"]) < 2:
        raise InputError(f"{folders['train'].images} has one photo, so none can be held out. Add more.")
    every_pair = [pair for listed in pairs.values() for pair in listed]
    values = name_values(map_on_all_cores(_checked_values, every_pair, "Reading masks"), class_options)
    if not 2 <= len(values.classes) < UNLABELLED:
        raise InputError(
            f"A model needs 2 to {UNLABELLED - 1} classes, not {len(values.classes)}. Name them with --class."
        )
    table = values.table()

    def count(pair: Pair) -> np.ndarray:
        return np.bincount(read_mask(pair.mask).classes(table).ravel(), minlength=UNLABELLED + 1)

    counts = map_on_all_cores(count, every_pair, "Counting classes")
    pixels = np.sum(counts[: len(pairs["train"])], axis=0)[: len(values.classes)]
    for (name, class_values), total in zip(values.classes.items(), pixels, strict=True):
        if not total:
            raise InputError(
                f"No mask in {folders['train'].labels} has a pixel of the class '{name}' ({describe(class_values)}). "
                "Correct its value with --class, or leave the class out."
            )
    return Survey(folders, pairs, values, pixels)


def _checked_values(pair: Pair) -> set[Value]:
    mask = read_mask(pair.mask)
    check_same_aspect(pair.mask, mask.codes.shape, shown_size(pair.photo))
    if pair.depth:
        check_same_aspect(pair.depth, DepthFile(pair.depth, step=1.0).read().shape, shown_size(pair.photo))
    return mask.values


def typical_depth(data: Survey, unit: str) -> float:
    """The median distance in metres over some training photos, by which a user can spot a wrong unit."""
    files = [DepthFile(pair.depth, METRES_PER_UNIT[unit]) for pair in data.pairs["train"] if pair.depth]
    maps = (file.read() for file in files[:: max(1, len(files) // 10)])
    measured = np.concatenate([metres[metres > NO_DEPTH] for metres in maps])
    if not len(measured):
        raise InputError(f"The maps in {data.folders['train'].depth} hold no distance above 0. Check the folder.")
    return float(np.median(measured))


def config_text(data: Survey, val_share: float, depth_unit: str | None, metres: float | None) -> str:
    """One file with no ``_base_``, so it means the same on any machine and with any later release."""
    absolute = {
        split: {kind: os.path.abspath(path) for kind, path in listed._asdict().items() if path}  # noqa: PTH100
        for split, listed in data.folders.items()
    }
    root = Path(os.path.commonpath([path for listed in absolute.values() for path in listed.values()]))
    environment = Environment(
        loader=FileSystemLoader(SHIPPED), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    # mmengine fills in anything between double braces, even inside a string.
    environment.filters["literal"] = lambda value: repr(value).replace("{", r"\x7b")
    return environment.get_template("quickstart/own_data.py.jinja").render(
        root=str(root),
        folders={
            split: {kind: Path(path).relative_to(root).as_posix() for kind, path in listed.items()}
            for split, listed in absolute.items()
        },
        depth_unit=depth_unit,
        metres=metres,
        longest_side=min(LONGEST_SIDE_WITH_DEPTH, max(shown_size(data.pairs["train"][0].photo))),
        classes=zip(data.values.classes.items(), data.pixels / data.pixels.sum(), strict=True),
        ignore=data.values.ignore,
        val_share=val_share,
        min_queries=MIN_QUERIES,
    )
