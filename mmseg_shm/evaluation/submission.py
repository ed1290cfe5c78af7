"""Writes the competitions' files: a run-length coded mask for each test photo and scored class."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmseg_shm.datasets.samples import predictions, sample_name
from mmseg_shm.errors import InputError
from mmseg_shm.io.files import write_text
from mmseg_shm.layers import layers_of


def run_lengths(mask: np.ndarray) -> str:
    """``start length`` pairs, counting pixels from 1 down each column in turn."""
    edges = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False, append=False)) + 1
    edges[1::2] -= edges[::2]
    return " ".join(map(str, edges.tolist()))


class SubmissionHook(Hook):
    """Writes ``submission_<layer>.csv`` for each layer once every test photo is predicted.

    The data set supplies ``submission_ids()``, as ``{layer: {sample name: ImageId without its class}}``,
    ``FIRST_CLASS_ID``, and ``SUBMISSION_SIZE`` as (height, width) or None for the photo's.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ids: dict[str, dict[str, str]] = {}
        self.rows: dict[str, list[tuple[str, str]]] = {}
        self.written: list[Path] = []

    def before_test(self, runner: Runner) -> None:
        self.ids = runner.test_dataloader.dataset.submission_ids()
        self.rows = {layer: [] for layer in self.ids}
        if not self.ids:
            raise InputError("The competitions score label layers, and this config has none. Use one that does.")

    def after_test_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Sequence = ()) -> None:
        dataset = runner.test_dataloader.dataset
        for sample in outputs:
            maps = predictions(sample, dataset.metainfo)
            for layer in layers_of(dataset.metainfo):
                if image_id := self.ids[layer.name].get(sample_name(sample)):
                    height, width = dataset.SUBMISSION_SIZE or maps[layer.name].shape
                    classes = cv2.resize(maps[layer.name], (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
                    classes = np.asfortranarray(classes)
                    for index in map(layer.classes.index, layer.means["competition"]):
                        row = (f"{image_id}_{index + dataset.FIRST_CLASS_ID}", run_lengths(classes == index))
                        self.rows[layer.name].append(row)

    def after_test(self, runner: Runner) -> None:
        for layer, rows in self.rows.items():
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows([("ImageId", "EncodedPixels"), *rows])
            self.written.append(self.folder / f"submission_{layer}.csv")
            write_text(self.written[-1], text.getvalue())
