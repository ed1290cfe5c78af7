"""Writes pasted samples to disk, as the MaskFormer paper does, through the transform that training uses."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from mmseg.registry import DATASETS, TRANSFORMS

from mmseg_shm.datasets.census import coverage, dataset_coverage, stack_coverage
from mmseg_shm.datasets.pasted_folder import PastedFolder, fingerprint
from mmseg_shm.datasets.transforms.copy_paste import Draw, GroupedCopyPaste
from mmseg_shm.datasets.transforms.geometry import Sample
from mmseg_shm.datasets.transforms.loading import LoadLabels
from mmseg_shm.errors import InputError
from mmseg_shm.imaging.pictures import overlay, side_by_side, with_legend, with_title
from mmseg_shm.imaging.resizing import resize_labels, resize_photo
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.layers import layer_fields, layers_of

MAX_COUNT = 1_000_000
TRIAL_SAMPLES = 200
SHEET_ROWS, SHEET_PANEL = 6, (270, 480)


class OfflinePaste:
    """Sample ``n`` depends on the seed and on ``n`` alone, so a run can stop, resume or grow on any machine.

    Args:
        settings: The config of a ``CopyPasteDataset``.
    """

    def __init__(self, settings: dict[str, Any], seed: int) -> None:
        self.dataset, self.seed = DATASETS.build(settings["dataset"]), seed
        self.layers = layers_of(self.dataset.metainfo)
        self.transform: GroupedCopyPaste = TRANSFORMS.build(settings["copy_paste"])
        self.before = dataset_coverage(self.dataset)
        self.transform.find_pools(self.dataset, self.before)
        recipe = {key: value for key, value in settings["copy_paste"].items() if key != "share"}
        shares = [
            layer.sum(0).tolist() for layer in self.before
        ]  # They change with labels whose files keep their size.
        origin = {"dataset": fingerprint(self.dataset), "shares": shares, "seed": seed, "recipe": recipe}
        self.origin = json.loads(json.dumps(origin))

    def count_by_config(self) -> int:
        """As many as make up the transform's ``share`` of the enlarged data set."""
        share = self.transform.share
        if not 0 < share < 1:
            raise InputError(f"The config's copy-paste share of {share} gives no number of images. Use --count.")
        return max(1, round(len(self.dataset) * share / (1 - share)))

    def count_for_share(self, name: str, wanted: float) -> int:
        """How many lift the class to the fraction ``wanted`` of labelled pixels, estimated from a trial."""
        homes = [index for index, layer in enumerate(self.layers) if name in layer.classes]
        if not homes:
            known = ", ".join(label for layer in self.layers for label in layer.classes)
            raise InputError(f"There is no class {name}. Choose from {known}.")
        column, before = self.layers[homes[0]].classes.index(name), self.before[homes[0]].sum(0)
        lacking = wanted * before.sum() - before[column]
        if lacking <= 0:
            return 0
        trial = map_on_all_cores(lambda n: coverage(self._make(n)[1], self.layers), range(TRIAL_SAMPLES), "Trying")
        pasted = stack_coverage(trial)[homes[0]].mean(0)
        gain = pasted[column] - wanted * pasted.sum()
        if gain <= 0:
            raise InputError(
                f"{name} covers {pasted[column] / pasted.sum():.2%} of the pasted images themselves, so no number of "
                f"them reaches {wanted:.2%}. Ask for less, or raise the transform's source_share."
            )
        return math.ceil(lacking / gain)

    def write(self, root: Path, count: int) -> list[np.ndarray]:
        """Write the samples that ``root`` lacks. Returns each layer's coverage of old and new samples together."""
        if count > MAX_COUNT:
            raise InputError(f"{count} images are more than the limit of {MAX_COUNT}. Paste online instead.")
        folder = PastedFolder(root, self.dataset.metainfo)
        manifest = folder.manifest()
        if manifest is None and root.exists() and any(not path.name.startswith(".") for path in root.iterdir()):
            raise InputError(f"{root} holds other files. Choose a new folder.")
        if manifest and any(manifest.get(key) != value for key, value in self.origin.items()):
            raise InputError(f"{root} was begun with other data, settings or seed. Choose a new folder.")
        folder.write_manifest({**self.origin, "count": count})

        def complete(number: int) -> list[np.ndarray]:
            if folder.has(number):
                return coverage(LoadLabels()(folder.info(number)), self.layers)
            sample = self._make(number)[1]
            folder.write(number, sample)
            return coverage(sample, self.layers)

        added = stack_coverage(map_on_all_cores(complete, range(count), "Pasting"))
        return [np.concatenate(both) for both in zip(self.before, added, strict=True)]

    def contact_sheet(self, count: int) -> np.ndarray:
        """Source, target, result and its labels for the first few samples, as in the paper's Figure 2."""
        fields = layer_fields("gt_seg_map", (layer.name for layer in self.layers))
        rows = []
        for number in range(min(count, SHEET_ROWS)):
            draw, pasted = self._make(number)
            layer = self.layers[fields.index(draw.pools.field)]
            target = draw.source if draw.target is None else draw.target
            samples = (self.dataset[draw.source], self.dataset[target], pasted)
            panels = [resize_photo(sample["img"], SHEET_PANEL) for sample in samples]
            panels.append(overlay(panels[-1], resize_labels(pasted[draw.pools.field], SHEET_PANEL), layer))
            titles = ("source", "target", "pasted", "labels (white: none)")
            row = side_by_side(list(map(with_title, panels, titles, strict=True)))
            rows.append(
                with_legend(row, layer) if len(self.layers) > 1 or number + 1 == min(count, SHEET_ROWS) else row
            )
        return np.vstack(rows)

    def _make(self, number: int) -> tuple[Draw, Sample]:
        rng = np.random.default_rng([self.seed, number])
        draw = self.transform.draw(rng)
        return draw, self.transform.make(self.dataset, draw, rng)
