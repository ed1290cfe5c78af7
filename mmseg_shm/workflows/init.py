"""Writes a config for a user's own photos and labels."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from pprint import pformat
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mmseg_shm.configs import SHIPPED, type_name
from mmseg_shm.errors import InputError
from mmseg_shm.io.camera import read_camera
from mmseg_shm.io.files import write_text
from mmseg_shm.io.images import shown_size
from mmseg_shm.io.labels.depth import METRES_PER_UNIT, DepthFile
from mmseg_shm.io.progress import usable_cores
from mmseg_shm.kinds import COMPONENT, CRACK, named_kinds, names_a_direction
from mmseg_shm.layers import NO_DEPTH
from mmseg_shm.workflows.own_data import Source, Survey, print_survey

LONGEST_SIDE_WITH_DEPTH = 448
CROP_STEP = 224  # Swin's windows of 7 tokens at a stride of 32.
FINE_TUNING_STEPS, FINE_TUNING_RATE = 0.4, 0.5  # Of those of a first training.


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


def write_config(path: Path, data: Survey, depth: DepthSettings | None, start_from: str | None) -> None:
    layers, start = data.values.split(data.layer), None
    if start_from:
        from mmseg_shm.workflows.fine_tuning import starting_from

        start = starting_from(start_from, layers, bool(depth))
    metres = typical_depth(data.sources[0], depth.unit) if depth else None
    write_text(path, config_text(data, depth, metres, start))
    print_survey(data)
    if depth:
        photos = [pair.photo for pair in data.sources[0].pairs["train"] if pair.depth]
        print(f"  depth: for {len(photos)} training photos, typically {metres:.3g} m. If not, --depth-unit is wrong.")
        if not read_camera(photos[0]).with_lens(depth.focal_mm, depth.sensor_mm).focal_px((1, 1)):
            print("  No lens is known, so depth holds for no other camera. See --focal-mm and --sensor-mm.")
    if start:
        kept = {name for (name, _), place in zip(named_kinds(layers), start.kept, strict=True) if place is not None}
        new = [name for name in data.layer.classes if name not in kept]
        print(f"Starting from {start_from}. {f'New to it: {", ".join(new)}' if new else 'It knows every class'}.")
    print(f"Wrote {path}. Next: mmseg-shm train {shlex.quote(str(path))}")


def typical_depth(data: Source, unit: str) -> float:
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


def config_text(data: Survey, depth: DepthSettings | None, metres: float | None, start: Any) -> str:
    """One file with no ``_base_``, so it means the same on any machine and with any later release."""
    paths = (path for source in data.sources for folders in source.folders.values() for path in folders if path)
    root = Path(os.path.commonpath(list(map(os.path.abspath, paths))))
    environment = Environment(
        loader=FileSystemLoader(SHIPPED), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["literal"] = _literal
    layers, sizing = data.values.split(data.layer), size_for_this_machine()
    kinds = named_kinds(layers)
    thin = {place: name for place, (name, kind) in enumerate(kinds) if kind == CRACK}
    side = min(LONGEST_SIDE_WITH_DEPTH, max(shown_size(data.sources[0].pairs["train"][0].photo))) if depth else None
    optimiser = dict(rate=2e-3 if depth else 3e-4, backbone=0.05 if depth else 0.3, clip=0.01)
    if start:
        sizing, side = sizing._replace(steps=round(FINE_TUNING_STEPS * sizing.steps)), start.longest_side
        optimiser["rate"] = FINE_TUNING_RATE * start.optimiser["optimizer"]["lr"]
        optimiser["backbone"] = (start.optimiser.get("paramwise_cfg") or {}).get("backbone_lr_mult", 1.0)
        optimiser["clip"] = (start.optimiser.get("clip_grad") or {}).get("max_norm", 1.0)
    splits = {split: list(_datasets(data, split, root)) for split in ("train", "val", "test")}
    return environment.get_template("quickstart/own_data.py.jinja").render(
        root=str(root),
        splits={split: datasets for split, datasets in splits.items() if datasets},
        sources=data.sources,
        depth=depth,
        metres=metres,
        longest_side=side,
        classes=list(zip(data.values.classes.items(), data.shares, data.layer.kinds, strict=True)),
        layers=[(layer.name, 2) for layer in layers] if data.values.overlapping else None,
        rare=[[name] for name in data.rare_classes()],
        thin=thin,
        # A turned beam is a column, and a turned vertical crack is not vertical.
        any_way_up=not any(kind == COMPONENT or names_a_direction(name) for name, kind in kinds),
        sizing=sizing,
        optimiser=optimiser,
        trained_model=start and _with_head_for(start.model, list(thin), len(kinds)),
    )


def _datasets(data: Survey, split: str, root: Path) -> Iterator[dict[str, str]]:
    """For each source that has this split, its settings as the config's text."""
    for number, source in enumerate(data.sources):
        is_held_out = bool(source.held_out) and split != "test"
        folders = source.folders.get("train" if is_held_out else split)
        if not folders or (is_held_out and split == "train" and len(source.held_out) == len(source.pairs[split])):
            continue
        settings: dict[str, Any] = {
            part: Path(os.path.abspath(path)).relative_to(root).as_posix()  # noqa: PTH100
            for part, path in folders._asdict().items()
            if path
        }
        if len(data.sources) > 1:
            own = data.values.with_values_of(source.values)
            settings["values"] = {name: values for name, values in own.classes.items() if values}
        if source.values.ignore:
            settings["ignore_values"] = source.values.ignore
        if source.unlabelled != "error":
            settings["unlabelled"] = source.unlabelled
        text = {name: _literal(value) for name, value in settings.items()}
        yield {**text, "split": repr(split), "held_out": f"held_out[{number}]"} if is_held_out else text


def _with_head_for(model: dict[str, Any], thin: Sequence[int], classes: int) -> dict[str, Any]:
    head = {name: value for name, value in model["decode_head"].items() if name not in ("num_classes", "loss_cls")}
    if type_name(head) in ("RefinedMaskFormerHead", "LightHead"):
        head["thin_classes"] = thin
    if "num_queries" in head:
        head["num_queries"] = max(head["num_queries"], classes)
    return {**model, "decode_head": head}


def _literal(value: Any) -> str:
    """mmengine fills in anything between double braces, even inside a string."""
    return pformat(value, width=112, compact=True, sort_dicts=False).replace("{{", r"\x7b\x7b")
