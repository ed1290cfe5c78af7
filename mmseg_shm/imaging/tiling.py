"""Predicts a large picture in overlapping tiles that fade into each other. Serves arrays and tensors alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

Window = tuple[slice, slice]
# Networks pad to a multiple of this, so tiles of such a size waste nothing.
SIZE_STEP = 32


def tile_spans(length: int, longest: int, overlap: int) -> list[slice]:
    """The fewest tiles along one axis, of nearly equal length, that each share ``overlap`` with the next."""
    if not 0 <= overlap <= longest // 2:
        raise ValueError(f"Tiles of {longest} cannot overlap by {overlap}. Use 0 to {longest // 2}.")
    if length <= longest:
        return [slice(0, length)]
    count = math.ceil((length - overlap) / (longest - overlap))
    even = max(2 * overlap, (length + (count - 1) * overlap) / count)
    tile = min(longest, math.ceil(even / SIZE_STEP) * SIZE_STEP)
    return [slice(start, min(start + tile, length)) for start in range(0, length - overlap, tile - overlap)]


def blended_pieces(
    predict: Callable[[Window], Any],
    size: Sequence[int],
    tile: Sequence[int],
    overlap: Sequence[int],
    convert: Callable[[np.ndarray], Any] = np.asarray,
) -> Iterator[tuple[Window, Any]]:
    """Windows that cover ``size`` once, each with its final scores. Only unfinished overlaps are held.

    Args:
        predict: Gives new scores (..., height, width) for a window.
        convert: Turns an array into the kind of thing that ``predict`` returns.
    """
    row_spans, column_spans = map(tile_spans, size, tile, overlap, strict=True)
    tall, wide = overlap
    down, across = (convert((np.arange(count, dtype=np.float32) + 0.5) / max(count, 1)) for count in overlap)
    from_above: dict[int, Any] = {}
    for rows in row_spans:
        from_left = None
        for columns in column_spans:
            scores = predict((rows, columns))
            if from_left is not None:
                scores[..., :wide] = scores[..., :wide] * across + from_left
            if wide and columns.stop < size[1]:
                from_left = scores[..., -wide:] * (1 - across)
                scores = scores[..., :-wide]
            if columns.start in from_above:
                scores[..., :tall, :] = scores[..., :tall, :] * down[:, None] + from_above[columns.start]
            if tall and rows.stop < size[0]:
                from_above[columns.start] = scores[..., -tall:, :] * (1 - down[:, None])
                scores = scores[..., :-tall, :]
            height, width = scores.shape[-2:]
            yield (slice(rows.start, rows.start + height), slice(columns.start, columns.start + width)), scores


def averaged_scores(
    predict: Callable[[Window], np.ndarray], size: Sequence[int], tile: Sequence[int], overlap: Sequence[int]
) -> np.ndarray:
    """mmseg's own sliding window: whole tiles at a fixed stride, the last flush with the edge, and their plain mean."""
    spans = []
    for length, longest, shared in zip(size, tile, overlap, strict=True):
        last = max(0, length - longest)
        spans.append([slice(start, start + longest) for start in (*range(0, last, longest - shared), last)])
    total: Any = None
    counts = np.zeros(size, np.float32)
    for rows, columns in product(*spans):
        scores = predict((rows, columns))
        if total is None:
            total = np.zeros((len(scores), *size), np.float32)
        total[:, rows, columns] += scores
        counts[rows, columns] += 1
    return np.divide(total, counts, out=total)
