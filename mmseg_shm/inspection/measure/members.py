"""The members that a photo shows: which component hosts a defect, and which damage state a model gives it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from mmseg_shm.inspection.findings import ComponentCondition, Defect, rounded
from mmseg_shm.inspection.measure.regions import Region
from mmseg_shm.inspection.rules import severity
from mmseg_shm.io.maps import Maps, value_counts
from mmseg_shm.kinds import COMPONENT, STATE, is_defect
from mmseg_shm.layers import Layer

LEAST_HOST_SHARE = 0.2  # Of a defect's pixels.


class _Merged(NamedTuple):
    """The classes of one kind from all layers in one map, where 0 is none and ``names[0]`` is 1."""

    names: list[str]
    map: np.ndarray

    def under(self, region: Region) -> tuple[int, int] | None:
        """The number of the class that covers most of a region, and its pixels there."""
        counts = np.bincount(self.map[region.pixels[:, 1], region.pixels[:, 0]], minlength=2)
        number = int(counts[1:].argmax()) + 1
        return (number, int(counts[number])) if counts[number] >= LEAST_HOST_SHARE * len(region.pixels) else None

    def shares(self, counts: np.ndarray) -> dict[str, float]:
        own = counts[1 : len(self.names) + 1]
        return {name: rounded(count / own.sum()) for name, count in zip(self.names, own, strict=True) if count}


class Members:
    def __init__(self, layers: Sequence[Layer], maps: Maps) -> None:
        self.components, self.states = (_merged(kind, layers, maps) for kind in (COMPONENT, STATE))
        self.pixels = value_counts(self.components.map) if self.components else np.zeros(256)

    def around(self, region: Region) -> dict[str, Any]:
        """A ``Defect``'s fields."""
        facts: dict[str, Any] = {}
        if self.components and (host := self.components.under(region)):
            number, pixels = host
            facts.update(
                component=self.components.names[number - 1], component_share=pixels / float(self.pixels[number])
            )
        if self.states and (state := self.states.under(region)):
            facts["damage_state"] = self.states.names[state[0] - 1]
        return facts

    def state_shares(self) -> dict[str, float]:
        return self.states.shares(value_counts(self.states.map)) if self.states else {}

    def conditions(self, defects: Sequence[Defect]) -> list[ComponentCondition]:
        if not self.components:
            return []
        names, numbers = self.components
        damaged = np.zeros(numbers.shape, bool)  # A pixel counts once, however many defects overlap on it.
        for defect in defects:
            damaged[defect.region.pixels[:, 1], defect.region.pixels[:, 0]] = True
        damaged_pixels = np.bincount(numbers[damaged], minlength=256)
        covered = [np.bincount(numbers[tuple(one.region.pixels.T[::-1])], minlength=256) > 0 for one in defects]
        conditions = []
        for number, name in enumerate(names, 1):
            if pixels := int(self.pixels[number]):
                # A defect that reaches over from another component damages this one too.
                rated = [defect.condition_state for defect, own in zip(defects, covered, strict=True) if own[number]]
                worst = max(rated, key=severity, default=None)
                share = float(damaged_pixels[number] / pixels)
                conditions.append(ComponentCondition(name, pixels, share, len(rated), worst, self._states_on(number)))
        return conditions

    def _states_on(self, component: int) -> dict[str, float]:
        if not (self.states and self.components):
            return {}
        return self.states.shares(np.bincount(self.states.map[self.components.map == component], minlength=256))


def _merged(kind: str, layers: Sequence[Layer], maps: Maps) -> _Merged | None:
    names: list[str] = []
    merged = None
    for layer in (layer for layer in layers if kind in layer.kinds):
        numbers = np.zeros(256, np.uint8)
        for index, name in enumerate(layer.classes):
            if layer.kinds[index] == kind:
                if name not in names:
                    names.append(name)
                numbers[index] = names.index(name) + 1
        own = cv2.LUT(_behind_defects(layer, maps[layer.name]), numbers)
        merged = own if merged is None else cv2.copyTo(own, own, merged)
    return None if merged is None else _Merged(names, merged)


def _behind_defects(layer: Layer, classes: np.ndarray) -> np.ndarray:
    """In one layer a defect hides its host, so each of its pixels gets the nearest class that is no defect."""
    hides = np.zeros(256, np.uint8)
    hides[: len(layer.kinds)] = list(map(is_defect, layer.kinds))
    hidden = cv2.LUT(classes, hides)
    if not hidden.any() or hidden.all():
        return classes
    # OpenCV numbers the pixels that are not hidden from 1, row by row.
    nearest = cv2.distanceTransformWithLabels(hidden, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    filled, where = classes.copy(), hidden > 0
    filled[where] = classes[~where][nearest[where] - 1]
    return filled
