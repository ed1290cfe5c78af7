"""Reads all of a user's labels, so that a fault shows before training, and says what they hold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmseg_shm.datasets.hold_out import hold_out
from mmseg_shm.errors import InputError
from mmseg_shm.io.exports import REVIEWED, Splits
from mmseg_shm.io.images import shown_size
from mmseg_shm.io.labels.classes import IGNORE, NamedValues, is_mask_value, merged, parse_class_option
from mmseg_shm.io.labels.declared import inspected_layer
from mmseg_shm.io.labels.depth import DepthFile
from mmseg_shm.io.labels.drawings import Drawing, is_box
from mmseg_shm.io.labels.masks import describe
from mmseg_shm.io.maps import check_same_aspect
from mmseg_shm.io.pairing import Pair, pair_files, read_document
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.io.survey import class_pixels, survey_classes
from mmseg_shm.kinds import BACKGROUND, KindChoices, named_kinds, settle
from mmseg_shm.layers import UNSETTLED, Layer

RARE_PIXELS, RARE_PHOTOS = 0.05, 1 / 3


class Counted(NamedTuple):
    pixels: dict[str, int]  # By class, in lower case.
    boxes: int


@dataclass
class Source:
    """One export. ``held_out`` names its validation photos, if it has no split for them."""

    folders: Splits
    unlabelled: str
    pairs: Mapping[str, Sequence[Pair]]
    skipped: int
    values: NamedValues
    counts: dict[Path, Counted]
    held_out: list[str] = field(default_factory=list)

    def labelled_in(self, split: str | None = None) -> set[str]:
        pairs = (pair for name, own in self.pairs.items() if split in (None, name) for pair in own)
        return {name for pair in pairs for name, count in self.counts[pair.photo].pixels.items() if count}


@dataclass(frozen=True)
class Survey:
    """``pixels`` is (training photos, classes). ``layer`` has all classes, with their kinds."""

    sources: Sequence[Source]
    values: NamedValues
    layer: Layer
    pixels: np.ndarray
    notes: Sequence[str]

    @property
    def shares(self) -> np.ndarray:
        return self.pixels.sum(0) / self.pixels.sum()

    def rare_classes(self) -> list[str]:
        """Those that have few pixels, and are in few photos."""
        is_rare = (self.shares < RARE_PIXELS) & ((self.pixels > 0).mean(0) < RARE_PHOTOS)
        return [name for name, own in zip(self.layer.classes, is_rare, strict=True) if own]


def survey(
    exports: Sequence[Splits],
    class_options: Sequence[str],
    kinds: Mapping[str, str],
    unlabelled: str | None,
    flatten: bool,
    val_share: float,
) -> Survey:
    sources = [_read_source(export, class_options, unlabelled, flatten, len(exports) > 1) for export in exports]
    if len(sources) > 1:
        _check_options_fit(sources, class_options)
        _join_backgrounds(sources)
    notes = _drop_unused_classes(sources, class_options) + _note_boxes(sources) + _note_missing_photos(sources)
    values = merged([source.values for source in sources]) if len(sources) > 1 else sources[0].values
    if len(values.classes) < 2:
        labels = sources[0].folders["train"].labels
        raise InputError(" ".join([f"{labels} has one class, and a model needs two. Name them with --class.", *notes]))
    if values.overlapping and any(0 not in next(iter(source.values.classes.values())) for source in sources):
        raise InputError("The sources label different classes, so each needs a background with the value 0.")
    notes += _hold_out(sources, val_share)
    counts = [source.counts[pair.photo].pixels for source in sources for pair in source.pairs["train"]]
    pixels = np.array([[own.get(name.casefold(), 0) for name in values.classes] for own in counts])
    inspected = filter(None, (inspected_layer(source.folders["train"].labels) for source in sources))
    stated, whole = dict(named_kinds(inspected)), values.whole_layer()
    (layer,) = settle(
        [replace(whole, kinds=[stated.get(name, UNSETTLED) for name in whole.classes])], KindChoices(kinds)
    )
    return Survey(sources, values, layer, pixels, notes)


def _read_source(
    folders: Splits, class_options: Sequence[str], unlabelled: str | None, flatten: bool, is_one_of_many: bool
) -> Source:
    labels = folders["train"].labels
    is_reviewed = inspected_layer(labels) and REVIEWED in (labels.name, labels.parent.name)
    unlabelled = unlabelled or ("skip" if is_reviewed else "error")
    found = {split: pair_files(paths, unlabelled) for split, paths in folders.items()}
    pairs = {split: paired for split, (paired, _) in found.items()}
    every_pair = [pair for listed in pairs.values() for pair in listed]
    homes = [paths.labels for paths in folders.values()]
    values = survey_classes([pair.labels for pair in every_pair], homes, class_options, flatten, is_one_of_many)
    counts = map_on_all_cores(partial(_count, values=values), every_pair, "Counting classes")
    by_photo = dict(zip((pair.photo for pair in every_pair), counts, strict=True))
    return Source(folders, unlabelled, pairs, sum(len(photos) for _, photos in found.values()), values, by_photo)


def _count(pair: Pair, values: NamedValues) -> Counted:
    labels, size = pair.labels.open(), shown_size(pair.photo)
    check_same_aspect(pair.labels.path, labels.size, size, pair.photo)
    if pair.depth:
        check_same_aspect(pair.depth, DepthFile(pair.depth, step=1.0).read().shape, size, pair.photo)
    pixels = dict(zip(map(str.casefold, values.classes), class_pixels(labels, values).tolist(), strict=True))
    return Counted(pixels, sum(map(is_box, labels.shapes)) if isinstance(labels, Drawing) else 0)


def _check_options_fit(sources: Sequence[Source], class_options: Sequence[str]) -> None:
    for option in class_options:
        readings = {parse_class_option(option, drawn) for drawn in (True, not is_mask_value(option))}
        taken = (
            (name.casefold(), value)
            for source in sources
            for name, values in (*source.values.classes.items(), (IGNORE, source.values.ignore))
            for value in values
        )
        if {(name.casefold(), value) for name, value in readings}.isdisjoint(taken):
            raise InputError(
                f"--class {option} fits no source: none has that value, or its own list of classes names it. "
                "Correct the option, or edit that list."
            )


def _join_backgrounds(sources: Sequence[Source]) -> None:
    """Gives the class of undrawn pixels one name. A source with nothing drawn shows none of the classes."""
    differ = len({next(iter(source.values.classes)).casefold() for source in sources}) > 1
    for source in sources:
        (name, values), *others = source.values.classes.items()
        if 0 not in values:
            continue
        if source.labelled_in() == {name.casefold()} and not source.values.ignore:
            others = []
        joined = BACKGROUND if differ else name
        source.values = replace(source.values, classes={joined: values, **dict(others)})
        for counted in source.counts.values():
            counted.pixels[joined.casefold()] = counted.pixels.pop(name.casefold())


def _drop_unused_classes(sources: Sequence[Source], class_options: Sequence[str]) -> list[str]:
    """Labelling tools declare classes that nobody then used. One that a user names must be there."""
    trained = set().union(*(source.labelled_in("train") for source in sources))
    anywhere = set().union(*(source.labelled_in() for source in sources))
    unused = []
    for source in sources:
        for name, values in source.values.classes.items():
            if name.casefold() in trained:
                continue
            if class_options or len(source.values.classes) < 3 or name.casefold() in anywhere:
                raise InputError(
                    f"No training photo in {source.folders['train'].labels} has a pixel of the class '{name}' "
                    f"({describe(values)}). Correct its value with --class, or leave the class out."
                )
            unused.append(name)
        # A class that is only named on the command line is labelled by the sources that have it.
        own = source.labelled_in() if class_options else trained
        background = next(iter(source.values.classes))
        absent = [name for name in source.values.classes if name.casefold() not in own and name != background]
        source.values = source.values.without([*unused, *absent])
    return [f"left out, since no photo has them: {', '.join(unused)}"] if unused else []


def _note_boxes(sources: Sequence[Source]) -> list[str]:
    boxes = {photo: one.boxes for source in sources for photo, one in source.counts.items() if one.boxes}
    named = ", ".join(photo.name for photo in list(boxes)[:3]) + (" and others" if len(boxes) > 3 else "")
    return [f"{sum(boxes.values())} shapes are only boxes, so their pixels are unlabelled: in {named}"] if boxes else []


def _note_missing_photos(sources: Sequence[Source]) -> list[str]:
    """One COCO or CVAT file may serve several splits and sources."""
    labels = (pair.labels for source in sources for pairs in source.pairs.values() for pair in pairs)
    used = Counter(one.path for one in labels if one.drawing and one.is_drawn)
    missing = {path: len(read_document(path)) - count for path, count in used.items()}
    return [
        f"{count} images that {path} lists were not found or not used" for path, count in missing.items() if count > 0
    ]


def _hold_out(sources: Sequence[Source], share: float) -> list[str]:
    unsplit = [(source, pair) for source in sources if "val" not in source.pairs for pair in source.pairs["train"]]
    if len(unsplit) < 2:
        if any("val" in source.pairs for source in sources):
            return []
        raise InputError(f"{sources[0].folders['train'].images} has one photo, so none can be held out. Add more.")
    places, is_apart = hold_out([pair.photo for _, pair in unsplit], [pair.name for _, pair in unsplit], share)
    for source, pair in (unsplit[place] for place in places):
        source.held_out.append(pair.name)
    if is_apart:
        return []
    return ["The photos are one run of overlapping views, so its end is held out. Another site would be a fairer test."]


def print_survey(data: Survey) -> None:
    for source in data.sources:
        notes = [", ".join(f"{len(pairs)} {split}" for split, pairs in source.pairs.items())]
        if source.held_out:
            notes.append(f"{len(source.held_out)} of train are held out for validation")
        if source.skipped:
            notes.append(f"{source.skipped} with no labels are left out")
        labelled = [name for name, values in data.values.with_values_of(source.values).classes.items() if values]
        if len(labelled) == 1:
            notes.append("nothing is drawn on them, so they are examples of the background")
        elif len(labelled) < len(data.values.classes):
            notes.append(f"they label only {', '.join(labelled[1:])}")
        print(f"Photos{f' in {source.folders["train"].images}' if len(data.sources) > 1 else ''}:", "; ".join(notes))
    per_source = [data.values.with_values_of(source.values) for source in data.sources]
    for name, share, kind in zip(data.layer.classes, data.shares, data.layer.kinds, strict=True):
        values = {value for own in per_source for value in own.classes[name]}
        print(f"  {name}: label value {describe(values)}, {share:.2%} of pixels, of the kind {kind}")
    if ignored := {value for own in per_source for value in own.ignore}:
        print(f"  unlabelled: label value {describe(ignored)}")
    for note in data.notes:
        print(f"  {note}")
    if any(source.values.overlapping for source in data.sources):
        print("  Shapes overlap, so each class is a layer of its own. --flatten would keep only the topmost.")
    if rare := data.rare_classes():
        print(f"  Photos with the rare {', '.join(rare)} are drawn more often.")
