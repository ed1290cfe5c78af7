"""The one way from a photo to maps, for validation, ``test``, ``inspect`` and the export's check."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.imaging.resizing import resize_values, shrink
from mmseg_shm.imaging.tiling import Window, averaged_scores, blended_pieces
from mmseg_shm.inference.card import ModelCard, OperatingPoint, View
from mmseg_shm.io.camera import lens_ratio
from mmseg_shm.kinds import BACKGROUND, CRACK, is_defect
from mmseg_shm.layers import DEPTH, NEAREST_PREDICTION, Layer

# From a (height, width, 3) BGR photo to (channels, height, width) scores: an array, or a tensor on a GPU.
# A network that gives tensors also has ``convert``, which makes one of an array.
Network = Callable[[np.ndarray], Any]


class Prediction(NamedTuple):
    """By task.

    Attributes:
        maps: Class indices at the photo's size, and metres at the size at which the network saw it.
        scores: Each layer's (channels, height, width) at the photo's size, if they were asked for.
        confidence: For layers with defects, the percent that the model gives each defect pixel's class.
    """

    maps: dict[str, np.ndarray]
    scores: dict[str, np.ndarray]
    confidence: dict[str, np.ndarray]


class Segmenter:
    def __init__(self, card: ModelCard, network: Network) -> None:
        self.card, self.network = card, network
        counts = [len(layer.classes) for layer in card.layers]
        if card.depth:
            counts.append(1)
        ends = np.cumsum([0, *counts]).tolist()
        self.channels = {task: slice(start, end) for task, (start, end) in zip(card.tasks, pairwise(ends), strict=True)}
        self.channel_count = ends[-1]
        self.defect_classes = {
            layer.name: np.array(list(map(is_defect, layer.kinds)))
            for layer in card.layers
            if card.gives_logits is not None and any(map(is_defect, layer.kinds))
        }

    def __call__(self, photo: np.ndarray, focal_px: float | None = None, keep_scores: bool = False) -> Prediction:
        """``focal_px`` is the photo's focal length in its own pixels, for which depth is corrected."""
        tasks_by_view: dict[View, list[str]] = {}
        for task in self.card.tasks:
            tasks_by_view.setdefault(_as_applied(self.card.views[task], photo), []).append(task)
        found = Prediction({}, {}, {})
        for view, tasks in tasks_by_view.items():
            seen = _resized(photo, view)
            is_native = seen.shape == photo.shape
            pieces = self._pieces(seen, view)
            if is_native and not keep_scores and DEPTH not in tasks:
                self._decide_piece_by_piece(pieces, tasks, photo.shape[:2], found)
                continue
            scores = _joined(pieces, seen.shape[:2])
            for task in tasks:
                own = scores[self.channels[task]]
                if task == DEPTH:
                    seen_focal_px = focal_px and focal_px * seen.shape[1] / photo.shape[1]
                    ratio = lens_ratio(seen_focal_px, self.card.focal_px)
                    found.maps[DEPTH] = np.maximum(own[0], NEAREST_PREDICTION) * np.float32(ratio)
                    continue
                enlarged: Iterable[np.ndarray] = (resize_values(channel, photo.shape[:2]) for channel in own)
                if keep_scores:
                    enlarged = found.scores[task] = own if is_native else np.stack(list(enlarged))
                found.maps[task] = winners(enlarged)
                if task in self.defect_classes and (self.card.operating_point or not keep_scores):
                    percent = self._confidence(own, np.ones(own.shape[1:], bool))
                    found.confidence[task] = resize_values(percent, photo.shape[:2])
        for layer in self.card.layers:
            if self.card.operating_point and {BACKGROUND, CRACK} <= set(layer.kinds):
                _drop_doubtful_cracks(
                    found.maps[layer.name], found.confidence[layer.name], layer, self.card.operating_point
                )
        in_order = self.card.tasks
        return Prediction(*({task: part[task] for task in in_order if task in part} for part in found))

    def _pieces(self, seen: np.ndarray, view: View) -> Iterator[tuple[Window, Any]]:
        convert = getattr(self.network, "convert", np.asarray)

        def predict(window: Window) -> Any:
            scores = self.network(seen[window])
            if (threshold := self.card.threshold) is not None:  # The first class scores what the second must beat.
                scores = scores[[0, 0]]
                scores[0] = math.log(threshold / (1 - threshold))
            if len(scores) != self.channel_count:
                raise InputError(
                    f"The model gives {len(scores)} channels, but its classes need {self.channel_count}. "
                    "Match the head's num_classes to the data, or export the model again."
                )
            return scores

        everything = (slice(None), slice(None))
        if view.tile is None:
            yield everything, predict(everything)
        elif view.averaged:
            yield everything, averaged_scores(lambda at: _on_host(predict(at)), seen.shape[:2], view.tile, view.overlap)
        else:
            yield from blended_pieces(predict, seen.shape[:2], view.tile, view.overlap, convert)

    def _decide_piece_by_piece(
        self, pieces: Iterable[tuple[Window, Any]], tasks: list[str], size: tuple[int, ...], found: Prediction
    ) -> None:
        """The scores of a 20 MP photo would take 80 MB for each class."""
        found.maps.update((task, np.empty(size, np.uint8)) for task in tasks)
        found.confidence.update((task, np.empty(size, np.uint8)) for task in tasks if task in self.defect_classes)
        for window, scores in pieces:
            for task in tasks:
                own = scores[self.channels[task]]
                classes = winners(own) if isinstance(own, np.ndarray) else _on_host(own.max(0).indices.byte())
                found.maps[task][window] = classes
                if task in self.defect_classes:
                    found.confidence[task][window] = self._confidence(own, self.defect_classes[task][classes])

    def _confidence(self, scores: Any, wanted: np.ndarray) -> np.ndarray:
        """The winning class's share in percent, where it is ``wanted``, and otherwise 0."""
        rows, columns = np.nonzero(wanted)
        chosen, percent = _on_host(scores[:, rows, columns]), np.zeros(wanted.shape, np.uint8)
        shares = np.exp(chosen - chosen.max(0)) if self.card.gives_logits else chosen + 1e-6
        percent[rows, columns] = np.rint(100 * shares.max(0) / shares.sum(0))
        return percent


def winners(channels: Iterable[np.ndarray]) -> np.ndarray:
    """``argmax`` over channels that come one at a time. NumPy's would copy and transpose them all."""
    remaining = iter(channels)
    best = next(remaining).copy()
    classes = np.zeros(best.shape, np.uint8)
    for index, channel in enumerate(remaining, 1):
        cv2.copyTo(np.full_like(classes, index), (channel > best).view(np.uint8), classes)
        np.maximum(best, channel, out=best)
    return classes


def _drop_doubtful_cracks(classes: np.ndarray, percent: np.ndarray, layer: Layer, point: OperatingPoint) -> None:
    """A faint stretch of a clear crack stays. A faint line on its own is more often a joint or a streak."""
    for index in (index for index, kind in enumerate(layer.kinds) if kind == CRACK):
        is_crack = classes == index
        count, pieces = cv2.connectedComponents((is_crack & (percent >= point.least)).view(np.uint8))
        own = np.asarray(pieces[is_crack], int)
        is_kept = np.bincount(own[percent[is_crack] >= point.sure], minlength=count) >= point.sure_pixels
        classes[is_crack] = np.where(is_kept[own] & (own > 0), index, layer.kinds.index(BACKGROUND))


def _as_applied(view: View, photo: np.ndarray) -> View:
    """Without what changes nothing for this photo, so that tasks which see it alike share one pass."""
    side = max(photo.shape[:2])
    if side <= view.whole_up_to or (view == View(view.shrink_to) and side <= (view.shrink_to or 0)):
        return View()
    return view


def _resized(photo: np.ndarray, view: View) -> np.ndarray:
    if view.shrink_to:
        return shrink(photo, view.shrink_to)
    if not view.resize_to:
        return photo
    width, height = view.resize_to
    if view.keep_ratio:
        factor = min(max(view.resize_to) / max(photo.shape[:2]), min(view.resize_to) / min(photo.shape[:2]))
        height, width = (max(1, int(length * factor + 0.5)) for length in photo.shape[:2])  # As mmcv rounds.
    return cv2.resize(photo, (width, height), interpolation=cv2.INTER_LINEAR)


def _joined(pieces: Iterable[tuple[Window, Any]], size: tuple[int, ...]) -> np.ndarray:
    whole = None
    for (rows, columns), scores in pieces:
        if scores.shape[1:] == size:
            return _on_host(scores)
        if whole is None:
            whole = np.empty((len(scores), *size), np.float32)
        whole[:, rows, columns] = _on_host(scores)
    assert whole is not None
    return whole


def _on_host(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.cpu().numpy()
