"""Writes a config for a user's own photos and labels."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mmseg_shm.configs import SHIPPED
from mmseg_shm.errors import InputError
from mmseg_shm.io.camera import read_camera
from mmseg_shm.io.files import write_text
from mmseg_shm.io.images import shown_size
from mmseg_shm.io.labels.classes import NamedValues
from mmseg_shm.io.labels.depth import METRES_PER_UNIT, DepthFile
from mmseg_shm.io.labels.masks import describe
from mmseg_shm.io.maps import check_same_aspect
from mmseg_shm.io.pairing import Folders, Pair, pair_files
from mmseg_shm.io.progress import map_on_all_cores, usable_cores
from mmseg_shm.io.survey import class_pixels, survey_classes
from mmseg_shm.kinds import COMPONENT, CRACK, KindChoices, named_kinds, names_a_direction, settle
from mmseg_shm.layers import NO_DEPTH, Layer

LONGEST_SIDE_WITH_DEPTH = 448
RARE_SHARE = 0.05
CROP_STEP = 224  # Swin's windows of 7 tokens at a stride of 32.


class Sizing(NamedTuple):
    machine: str
    steps: int
    batch_size: int
    crop: int
    workers: int


class DepthSettings(NamedTuple):
    unit: str
    focal_mm: float | None
    sensor_mm: float | None


@dataclass(frozen=True)
class Survey:
    """What the folders of each split hold. ``shares`` are each class's of the training pixels."""

    folders: Mapping[str, Folders]
    unlabelled: str
    pairs: Mapping[str, Sequence[Pair]]
    skipped: int
    values: NamedValues
    layer: Layer  # All classes, with their kinds.
    shares: np.ndarray
    unused_classes: list[str]


def survey(
    folders: Mapping[str, Folders],
    class_options: Sequence[str],
    kinds: Mapping[str, str],
    unlabelled: str,
    flatten: bool,
) -> Survey:
    """Read all labels, so that a fault shows now and not during training."""
    found = {split: pair_files(paths, unlabelled) for split, paths in folders.items()}
    pairs = {split: paired for split, (paired, _) in found.items()}
    if "val" not in folders and len(pairs["train"]) < 2:
        raise InputError(f"{folders['train'].images} has one photo, so none can be held out. Add more.")
    every_pair = [pair for listed in pairs.values() for pair in listed]
    labels = folders["train"].labels
    values = survey_classes([pair.labels for pair in every_pair], labels, class_options, flatten)
    counts = np.array(map_on_all_cores(lambda pair: _checked_pixels(pair, values), every_pair, "Counting classes"))
    # Labelling tools declare classes that nobody then used.
    used: np.ndarray = (counts.sum(0) > 0) | bool(class_options) | (len(values.classes) < 3)
    unused = [name for name, is_used in zip(values.classes, used, strict=True) if not is_used]
    values, pixels = values.without(unused), counts[: len(pairs["train"]), used].sum(0)
    for (name, class_values), total in zip(values.classes.items(), pixels, strict=True):
        if not total:
            raise InputError(
                f"No training photo in {labels} has a pixel of the class '{name}' ({describe(class_values)}). "
                "Correct its value with --class, or leave the class out."
            )
    if len(values.classes) < 2:
        raise InputError(f"{labels} has one class, and a model needs two or more. Name them with --class.")
    skipped = sum(len(photos) for _, photos in found.values())
    (layer,) = settle([values.whole_layer()], KindChoices(kinds))
    return Survey(folders, unlabelled, pairs, skipped, values, layer, pixels / pixels.sum(), unused)


def _checked_pixels(pair: Pair, values: NamedValues) -> np.ndarray:
    labels, size = pair.labels.open(), shown_size(pair.photo)
    check_same_aspect(pair.labels.path, labels.size, size, pair.photo)
    if pair.depth:
        check_same_aspect(pair.depth, DepthFile(pair.depth, step=1.0).read().shape, size, pair.photo)
    return class_pixels(labels, values)


def typical_depth(data: Survey, unit: str) -> float:
    """The median distance in metres over some training photos, by which a user can spot a wrong unit."""
    files = [DepthFile(pair.depth, METRES_PER_UNIT[unit]) for pair in data.pairs["train"] if pair.depth]
    maps = (file.read() for file in files[:: max(1, len(files) // 10)])
    measured = np.concatenate([metres[metres > NO_DEPTH] for metres in maps])
    if not len(measured):
        raise InputError(f"The maps in {data.folders['train'].depth} hold no distance above 0. Check the folder.")
    return float(np.median(measured))


def size_for_this_machine() -> Sizing:
    import torch

    cores = usable_cores()
    if not torch.cuda.is_available():
        return Sizing(f"{cores} processor cores", 3000, 4, CROP_STEP, min(2, cores))
    gigabytes = torch.cuda.get_device_properties(0).total_memory / 1e9
    batch_size = 16 if gigabytes > 30 else 8 if gigabytes > 11 else 4
    return Sizing(f"a GPU with {gigabytes:.0f} GB", 4000, batch_size, 2 * CROP_STEP, min(8, cores))


def write_config(path: Path, data: Survey, val_share: float, depth: DepthSettings | None) -> None:
    metres = typical_depth(data, depth.unit) if depth else None
    write_text(path, config_text(data, val_share, depth, metres))
    _print_survey(data, val_share)
    if depth:
        photos = [pair.photo for pair in data.pairs["train"] if pair.depth]
        print(f"  depth: for {len(photos)} training photos, typically {metres:.3g} m. If not, --depth-unit is wrong.")
        if not read_camera(photos[0]).with_lens(depth.focal_mm, depth.sensor_mm).focal_px((1, 1)):
            print("  No lens is known, so depth holds for no other camera. See --focal-mm and --sensor-mm.")
    print(f"Wrote {path}. Next: mmseg-shm train {shlex.quote(str(path))}")


def _print_survey(data: Survey, val_share: float) -> None:
    notes = [", ".join(f"{len(pairs)} {split}" for split, pairs in data.pairs.items())]
    if "val" not in data.pairs:
        notes.append(f"{val_share:.0%} of train is held out for validation")
    if data.skipped:
        notes.append(f"{data.skipped} with no labels are left out")
    print("Photos:", "; ".join(notes))
    for (name, values), share, kind in zip(data.values.classes.items(), data.shares, data.layer.kinds, strict=True):
        print(f"  {name}: label value {describe(values)}, {share:.2%} of pixels, of the kind {kind}")
    if data.values.ignore:
        print(f"  unlabelled: label value {describe(data.values.ignore)}")
    if data.unused_classes:
        print(f"  left out, since no photo has them: {', '.join(data.unused_classes)}")
    if data.values.overlapping:
        print("  Shapes overlap, so each class is a layer of its own. --flatten would keep only the topmost.")


def config_text(data: Survey, val_share: float, depth: DepthSettings | None, metres: float | None) -> str:
    """One file with no ``_base_``, so it means the same on any machine and with any later release."""
    absolute = {
        split: {part: os.path.abspath(path) for part, path in paths._asdict().items() if path}  # noqa: PTH100
        for split, paths in data.folders.items()
    }
    root = Path(os.path.commonpath([path for paths in absolute.values() for path in paths.values()]))
    environment = Environment(
        loader=FileSystemLoader(SHIPPED), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    # mmengine fills in anything between double braces, even inside a string.
    environment.filters["literal"] = lambda value: repr(value).replace("{", r"\x7b")
    classes = list(zip(data.values.classes.items(), data.shares, data.layer.kinds, strict=True))
    layers = data.values.split(data.layer)
    kinds = named_kinds(layers)
    return environment.get_template("quickstart/own_data.py.jinja").render(
        root=str(root),
        folders={
            split: {part: Path(path).relative_to(root).as_posix() for part, path in paths.items()}
            for split, paths in absolute.items()
        },
        unlabelled=data.unlabelled,
        depth=depth,
        metres=metres,
        longest_side=min(LONGEST_SIDE_WITH_DEPTH, max(shown_size(data.pairs["train"][0].photo))),
        classes=classes,
        ignore=data.values.ignore,
        layers=[(layer.name, 2) for layer in layers] if data.values.overlapping else None,
        rare=[[name] for (name, _), share, _kind in classes if share < RARE_SHARE],
        thin={place: name for place, (name, kind) in enumerate(kinds) if kind == CRACK},
        # A turned beam is a column, and a turned vertical crack is not vertical.
        any_way_up=not any(kind == COMPONENT or names_a_direction(name) for name, kind in kinds),
        val_share=val_share,
        sizing=size_for_this_machine(),
    )
