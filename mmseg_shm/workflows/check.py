"""Reads every photo and label of a config as training will, and collects what is wrong."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from mmengine import Config
from mmseg.registry import DATASETS

from mmseg_shm.configs import inner_datasets
from mmseg_shm.datasets.census import label_loaders
from mmseg_shm.datasets.folder import FolderDataset
from mmseg_shm.datasets.hold_out import original_of
from mmseg_shm.errors import InputError
from mmseg_shm.evaluation.tables import share_table
from mmseg_shm.imaging.likeness import Likeness, thumbnail
from mmseg_shm.imaging.pictures import overlay, side_by_side, with_legend, with_title
from mmseg_shm.imaging.resizing import resize_labels
from mmseg_shm.io.images import pixel_digest, read_photo, write_picture
from mmseg_shm.io.maps import value_counts
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.layers import UNLABELLED, Layer, layer_fields, layers_of

SHEET_COLUMNS, SHEET_ROWS, THUMBNAIL = 4, 4, (270, 360)
MOST_NAMED = 20

Sample = tuple[Path, Callable[..., dict[str, Any]]]


class Reading(NamedTuple):
    """``digest`` stands for a photo's pixels, ``pixels`` holds each layer's class counts."""

    photo: Path
    digest: str = ""
    pixels: Sequence[np.ndarray] = ()
    fault: str | None = None
    thumbnail: np.ndarray | None = None


@dataclass
class Findings:
    layers: list[Layer] = field(default_factory=list)
    photos: dict[str, int] = field(default_factory=dict)
    pixels: dict[str, list[np.ndarray]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sheet: np.ndarray | None = None

    def counts(self) -> dict[str, Any]:
        def by_name(pixels: Sequence[np.ndarray]) -> dict[str, dict[str, int]]:
            layers = zip(self.layers, pixels, strict=True)
            return {layer.name: dict(zip(layer.classes, counts.tolist(), strict=True)) for layer, counts in layers}

        return {split: {"images": self.photos[split], "pixels": by_name(self.pixels[split])} for split in self.pixels}


def report_check(config: Config, sheet: Path, as_json: bool) -> None:
    found = check_data(config)
    if found.sheet is not None:
        write_picture(sheet, found.sheet)
    if as_json:
        print(json.dumps(found.counts(), indent=2))
    else:
        print("Photos:", ", ".join(f"{count} {split}" for split, count in found.photos.items()))
        for index, layer in enumerate(found.layers):
            print(share_table(layer, {split: pixels[index][None] for split, pixels in found.pixels.items()}))
        if found.sheet is not None:
            print(f"Look at {sheet}: the labels should lie on what they name.")
    for line in (*found.warnings, *found.faults):
        print(line, file=sys.stderr)
    if found.faults:
        raise InputError(f"The data of {config.filename} has the {len(found.faults)} faults above.")


def check_data(config: Config) -> Findings:
    found = Findings()
    readings: dict[str, list[Reading]] = {}
    for split in ("train", "val", "test"):
        samples = _samples((config.get(f"{split}_dataloader") or {}).get("dataset"), found)
        if not samples:
            continue
        # Many configs test on their validation photos.
        repeats = split == "test" and [photo for photo, _ in samples] == [one.photo for one in readings.get("val", ())]
        if not repeats:
            readings[split] = map_on_all_cores(partial(_read, layers=found.layers), samples, f"Reading {split}")
        read = readings["val" if repeats else split]
        found.photos[split] = len(read)
        found.pixels[split] = [
            sum((one.pixels[index] for one in read if one.pixels), np.zeros(len(layer.classes), np.int64))
            for index, layer in enumerate(found.layers)
        ]
        if found.sheet is None:
            found.sheet = _contact_sheet(samples, read, found.layers)
    found.faults += [one.fault for read in readings.values() for one in read if one.fault]
    found.faults = list(dict.fromkeys(found.faults + _shared_photos(readings)))
    found.warnings = _near_duplicates(readings) + [
        f"No {split} photo has a pixel of the class '{name}'."
        for split in readings
        for layer, counts in zip(found.layers, found.pixels[split], strict=True)
        for name in np.array(layer.classes)[counts == 0]
    ]
    return found


def _samples(settings: dict | None, found: Findings) -> list[Sample]:
    samples: list[Sample] = []
    for inner in inner_datasets(settings):
        strict = inner["type"] == FolderDataset.__name__ and inner.get("unlabelled", "error") == "error"
        dataset = DATASETS.build({**inner, "unlabelled": "report"} if strict else inner)
        if strict:
            found.faults += [f"{photo} has no labels. Add them, or move the photo away." for photo in dataset.skipped]
        found.layers = layers_of(dataset.metainfo)
        photos = (Path(dataset.get_data_info(index)["img_path"]) for index in range(len(dataset)))
        samples += zip(photos, label_loaders(dataset), strict=True)
    return samples


def _load(sample: Sample, layers: Sequence[Layer]) -> tuple[np.ndarray, list[np.ndarray]]:
    path, load_labels = sample
    photo = read_photo(path)
    loaded = load_labels(ori_shape=photo.shape[:2])
    fields = layer_fields("gt_seg_map", (layer.name for layer in layers))
    return photo, [loaded[name] for name in fields if name in loaded]


def _read(sample: Sample, layers: Sequence[Layer]) -> Reading:
    path = sample[0]
    try:
        photo, maps = _load(sample, layers)
    except InputError as error:
        return Reading(path, fault=str(error))
    except (AttributeError, OSError, cv2.error) as error:  # From mmseg's own loader.
        return Reading(path, fault=f"The labels of {path} cannot be read: {error}. Replace the file.")
    pixels = []
    for layer, labels in zip(layers, maps, strict=False):
        if labels.shape != photo.shape[:2]:
            return Reading(path, fault=f"The labels of {path} have the shape {labels.shape}. Export them again.")
        counts = value_counts(labels)
        if len(unknown := np.flatnonzero(counts[len(layer.classes) : UNLABELLED]) + len(layer.classes)):
            return Reading(path, fault=f"The labels of {path} hold {unknown.tolist()}, which no class has. Mend them.")
        pixels.append(counts[: len(layer.classes)])
    return Reading(path, pixel_digest(photo), pixels, thumbnail=thumbnail(photo))


def _shared_photos(readings: dict[str, list[Reading]]) -> list[str]:
    first: dict[str, tuple[str, Path]] = {}
    faults = []
    for split, read in readings.items():
        for one in (one for one in read if one.digest):
            other_split, other = first.setdefault(one.digest, (split, one.photo))
            if other_split != split:
                faults.append(f"{one.photo} ({split}) is the same photo as {other} ({other_split}). Remove one.")
    return faults


def _near_duplicates(readings: dict[str, list[Reading]]) -> list[str]:
    """Photos that are scored, and of which training sees a copy or another view."""
    sound = [(split, one) for split, read in readings.items() for one in read if one.thumbnail is not None]
    training = [place for place, (split, _) in enumerate(sound) if split == "train"]
    scored = [place for place, (split, _) in enumerate(sound) if split != "train"]
    originals = {_name_before_export(sound[place][1].photo): place for place in training}
    copies = dict(Likeness([one.thumbnail for _, one in sound if one.thumbnail is not None]).copies(scored, training))
    lines = []
    for place in scored:
        (split, one), name = sound[place], _name_before_export(sound[place][1].photo)
        other = copies.get(place, originals.get(name) if name else None)
        if other is not None and one.digest != sound[other][1].digest:
            lines.append(f"{one.photo} ({split}) is nearly the same as {sound[other][1].photo} (train).")
    if not lines:
        return []
    return [
        *lines[:MOST_NAMED],
        f"{len(lines)} photos have a near-duplicate in train, so their scores will be too high.",
    ]


def _name_before_export(photo: Path) -> str | None:
    """Roboflow's copies of one photo differ only in their hash."""
    return original_of(photo).name if ".rf." in photo.name else None


def _contact_sheet(samples: Sequence[Sample], read: Sequence[Reading], layers: Sequence[Layer]) -> np.ndarray | None:
    """The photo with the most of each class, then photos from all over the set, with every layer on them."""
    sound = [index for index, one in enumerate(read) if one.pixels]
    if not sound:
        return None
    counts = np.array([np.concatenate(read[index].pixels) for index in sound])
    spread = np.linspace(0, len(sound) - 1, SHEET_COLUMNS * SHEET_ROWS).astype(int)
    chosen = list(dict.fromkeys([*counts.argmax(0), *spread]))[: SHEET_COLUMNS * SHEET_ROWS]
    tiles = [_thumbnail(samples[sound[place]], layers) for place in chosen]
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % SHEET_COLUMNS)
    sheet = np.vstack([side_by_side(tiles[at : at + SHEET_COLUMNS]) for at in range(0, len(tiles), SHEET_COLUMNS)])
    names = [name for layer in layers for name in layer.classes]
    return with_legend(sheet, Layer("all", names, [colour for layer in layers for colour in layer.palette]))


def _thumbnail(sample: Sample, layers: Sequence[Layer]) -> np.ndarray:
    photo, maps = _load(sample, layers)
    scale = min(np.divide(THUMBNAIL, photo.shape[:2]))
    height, width = (max(1, int(length * scale)) for length in photo.shape[:2])
    picture = cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)
    for layer, labels in zip(layers, maps, strict=False):
        if (labels != UNLABELLED).any():
            picture = overlay(picture, resize_labels(labels, (height, width)), layer)
    margins = ((0, THUMBNAIL[0] - height), (0, THUMBNAIL[1] - width), (0, 0))
    return with_title(np.pad(picture, margins, constant_values=255), sample[0].name)
