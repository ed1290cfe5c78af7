"""Copy-paste for semantic segmentation, with rare classes that belong together moved as one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from mmseg_shm.datasets.census import dataset_coverage
from mmseg_shm.datasets.transforms.geometry import Sample, random_pixel, run_seeded_generator, zoom_and_crop
from mmseg_shm.datasets.transforms.loading import DEPTH_FIELD, blank_value
from mmseg_shm.errors import InputError
from mmseg_shm.layers import UNLABELLED, layer_fields, layers_of

# ImageNet's mean in BGR: zero after normalisation, like the preprocessor's padding.
CANVAS_COLOUR = (104, 116, 124)
REGION = "pasted_region"


class Pools(NamedTuple):
    """A group's classes in one label field, and the samples it is taken from and pasted onto."""

    field: str
    classes: list[int]
    sources: np.ndarray
    targets: np.ndarray


class Draw(NamedTuple):
    pools: Pools
    source: int
    target: int | None  # None leaves the source as it is.


@TRANSFORMS.register_module()
class GroupedCopyPaste(BaseTransform):
    """Makes a sample of a random target with a random source's rare classes on top.

    Source and target are each zoomed and flipped on their own. As the ``copy_paste`` of a ``CopyPasteDataset``,
    its samples are added to the set. mmseg's ``MultiImageMixDataset`` cannot grow, so there they take the place of
    photos that are no sources. Either way it draws from the wrapped data set alone, and follows the run's seed.

    Reads ``mix_results``. Writes ``img``, ``img_shape`` and the ``seg_fields``.

    Args:
        groups: Lists of class names. The classes of a group lie in one layer and always move together.
        share: The share of samples that are pasted ones.
        source_share: A photo is a source if a group covers more than this fraction of it, and a target
            otherwise. By default, the group's mean over all photos.
        zoom: The range of the large-scale jitter.
        target_zoom: The target's range, if it differs. A shrunk target leaves part of the sample unlabelled.
        unpasted: The share of the added samples that are a source photo as it is. With 1, nothing is pasted, and
            the sources are only drawn more often.
        flip: The probability of a horizontal flip.
        seam: Unlabelled gaps within a group up to this many pixels wide move with it.
    """

    def __init__(
        self,
        groups: Sequence[Sequence[str]],
        share: float = 0.34,
        source_share: float | None = None,
        zoom: Sequence[float] = (0.1, 2.0),
        flip: float = 0.5,
        seam: int = 8,
        target_zoom: Sequence[float] | None = None,
        unpasted: float = 0.0,
    ) -> None:
        if not groups or any(isinstance(group, str) or not group for group in groups):
            raise InputError(f"groups is {groups}, but must hold lists of class names, like [['rail', 'sleeper']].")
        for name, value in (("share", share), ("unpasted", unpasted)):
            if not 0 <= value <= 1:
                raise InputError(f"Copy-paste's {name} is {value}, but must be from 0 to 1.")
        self.groups, self.share, self.source_share = groups, share, source_share
        self.zoom, self.target_zoom = zoom, target_zoom or zoom
        self.flip, self.seam, self.unpasted = flip, seam, unpasted
        self.pools: list[Pools] = []
        self._pending: Draw | None = None

    def find_pools(self, dataset: Any, coverage: list[np.ndarray] | None = None) -> None:
        """Split ``dataset`` into sources and targets for each group, by its ``dataset_coverage``."""
        layers = layers_of(dataset.metainfo)
        fields = layer_fields("gt_seg_map", (layer.name for layer in layers))
        homes = []
        for group in self.groups:
            homes.append(next((index for index, layer in enumerate(layers) if set(group) <= set(layer.classes)), -1))
            if homes[-1] < 0:
                known = "; ".join(", ".join(layer.classes) for layer in layers)
                raise InputError(
                    f"The copy-paste group {list(group)} is not within one layer. The classes are {known}."
                )
        coverage = coverage or dataset_coverage(dataset)
        self.pools = []
        for group, home in zip(self.groups, homes, strict=True):
            classes = [list(layers[home].classes).index(name) for name in group]
            covered = coverage[home][:, classes].sum(1)
            labelled = coverage[home].any(1)
            threshold = self.source_share
            if threshold is None:
                threshold = covered.sum() / max(1, labelled.sum())
            is_source = covered > threshold
            pools = Pools(fields[home], classes, np.flatnonzero(is_source), np.flatnonzero(labelled & ~is_source))
            if not (len(pools.sources) and len(pools.targets)):
                raise InputError(
                    f"Copy-paste needs photos in which {list(group)} covers more than {threshold:.3%} and photos in "
                    f"which it covers less, but found {len(pools.sources)} and {len(pools.targets)}. "
                    "Change source_share, or train without copy-paste."
                )
            self.pools.append(pools)

    def draw(self, rng: np.random.Generator) -> Draw:
        pools = self.pools[rng.integers(len(self.pools))]
        source, target = int(rng.choice(pools.sources)), int(rng.choice(pools.targets))
        if self.unpasted and rng.random() < self.unpasted:
            return Draw(pools, source, None)
        return Draw(pools, source, target)

    def make(self, dataset: Any, draw: Draw, rng: np.random.Generator) -> Sample:
        if draw.target is None:
            return dataset[draw.source]
        return self.paste(dataset[draw.source], dataset[draw.target], draw.pools, rng)

    def paste(self, source: Sample, target: Sample, pools: Pools, rng: np.random.Generator) -> Sample:
        """A new sample of the target's size.

        In the pasted region every layer is the source's, and depth is unknown: it would contradict the scene.
        """
        size = target["img"].shape[:2]
        region = group_region(source[pools.field], pools.classes, self.seam)
        source = {**source, REGION: region, "seg_fields": [*source["seg_fields"], REGION]}
        # An enlarged source is cropped around a piece of the group, or it would often have nothing to give.
        source = self._jitter(source, self.zoom, size, rng, keep=random_pixel(region.view(bool), rng))
        pasted = self._jitter(target, self.target_zoom, size, rng)
        where = (source[REGION] == 1).view(np.uint8)
        if DEPTH_FIELD in source:
            source[DEPTH_FIELD] = np.full(size, blank_value(DEPTH_FIELD))
        for field in ("img", *pasted["seg_fields"]):
            pasted[field] = cv2.copyTo(source[field], where, pasted[field])
        return pasted

    def get_indices(self, dataset: Any) -> list[int]:
        """``MultiImageMixDataset`` asks which samples to load as ``mix_results``."""
        if not self.pools:
            self.find_pools(dataset)
        rng = run_seeded_generator()
        self._pending = self.draw(rng) if rng.random() < self.share else None
        if self._pending is None:
            return []
        return [index for index in (self._pending.source, self._pending.target) if index is not None]

    def transform(self, results: Sample) -> Sample:
        if "mix_results" not in results:
            raise InputError("GroupedCopyPaste needs other samples. Wrap the data set in a CopyPasteDataset.")
        if self._pending is None or any(results.get("sample_idx") in pools.sources for pools in self.pools):
            return results
        loaded = dict(zip((self._pending.source, self._pending.target), results["mix_results"], strict=False))
        return self.make(loaded, self._pending, run_seeded_generator())

    def _jitter(
        self,
        sample: Sample,
        zoom: Sequence[float],
        size: Sequence[int],
        rng: np.random.Generator,
        keep: Sequence[int] | None = None,
    ) -> Sample:
        """Zoom, flip, and place at random on an unlabelled canvas of ``size``."""
        sample = zoom_and_crop(sample, rng.uniform(zoom[0], zoom[1]), size, rng, keep)
        spare_rows, spare_columns = np.subtract(size, sample["img_shape"]).tolist()
        top, left = int(rng.integers(spare_rows + 1)), int(rng.integers(spare_columns + 1))
        flipped = rng.random() < self.flip
        fills = {"img": CANVAS_COLOUR, **{field: (float(blank_value(field)),) for field in sample["seg_fields"]}}
        for field, fill in fills.items():
            array = cv2.flip(sample[field], 1) if flipped else sample[field]
            sample[field] = cv2.copyMakeBorder(
                array, top, spare_rows - top, left, spare_columns - left, cv2.BORDER_CONSTANT, value=fill
            )
        return {**sample, "img_shape": tuple(size)}


def group_region(labels: np.ndarray, classes: Sequence[int], seam: int) -> np.ndarray:
    """(height, width) uint8: 1 on the classes, and on unlabelled gaps of up to ``seam`` pixels between them."""
    in_group = cv2.LUT(labels, np.isin(np.arange(256), classes).view(np.uint8))
    reach = (seam + 1) // 2
    # With a margin, the closing cannot take the photo's border for the other side of a gap.
    padded = np.pad(in_group, reach + 1)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((2 * reach + 1, 2 * reach + 1), np.uint8))
    return in_group | (closed[reach + 1 : -reach - 1, reach + 1 : -reach - 1] & (labels == UNLABELLED))
