"""Paints COCO's run-length codes at the cost of their own pixels. pycocotools decodes the whole photo for each."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image

WHOLE_CODE = re.compile(r"([P-o]{0,6}[0-O])+")


def paint_runs(canvas: Image.Image, counts: str | Sequence[int], ink: int) -> None:
    runs = _unpacked(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if runs.sum() != canvas.height * canvas.width or runs.min() < 0:
        raise ValueError("a run-length code is damaged")
    lengths, ends = runs[1::2], np.cumsum(runs)[1::2]
    x, y = np.divmod(np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum()), canvas.height)
    if len(x):
        mask = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1), bool)
        mask[y - y.min(), x - x.min()] = True
        canvas.paste(ink, (int(x.min()), int(y.min())), Image.fromarray(mask))


def _unpacked(code: str) -> np.ndarray:
    """Each number is signed, in digits of five bits with the lowest first. From the fourth on, it is a difference."""
    if not WHOLE_CODE.fullmatch(code):
        raise ValueError("a run-length code is damaged")
    digits = np.frombuffer(code.encode(), np.uint8).astype(np.int64) - ord("0")
    is_last = digits < 32
    starts = np.flatnonzero(np.r_[True, is_last[:-1]])
    places = np.arange(len(digits)) - np.repeat(starts, np.diff(starts, append=len(digits)))
    runs = np.add.reduceat(np.where(is_last & (digits >= 16), digits - 32, digits % 32) << 5 * places, starts)
    runs[1::2], runs[2::2] = np.cumsum(runs[1::2]), np.cumsum(runs[2::2])
    return runs
