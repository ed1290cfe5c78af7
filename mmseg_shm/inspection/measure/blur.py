"""What blur does to a crack's profile, and how much of it a photo has."""

import numpy as np
from scipy.special import ndtr

from mmseg_shm.inspection.measure.lines import Lines, median_by
from mmseg_shm.inspection.measure.profiles import brightness_at

LEAST_BLUR = 0.45  # Pixels of standard deviation, from the pixel's own size and from reading between pixels.
SHAKEN_BELOW = 0.5  # The surface's detail in its smoothest direction, over that in its roughest.


def _blurred_slots() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slots of many widths under a Gaussian blur of 1, with the ``span`` and ``slope`` of their profiles."""
    slots = np.geomspace(0.05, 2000, 400)
    offsets = (slots[:, None] / 2 + np.linspace(4, -4, 801)).clip(min=0)
    darkness = ndtr(slots[:, None] / 2 - offsets) - ndtr(-slots[:, None] / 2 - offsets)
    rows = zip(darkness / darkness[:, -1:], offsets, strict=True)
    foot, half, crest = np.array([2 * np.interp((0.25, 0.5, 0.75), dark, offset) for dark, offset in rows]).T
    return slots, half, foot - crest


SLOTS, SPANS, SLOPES = _blurred_slots()


def blur_of(span: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """The standard deviation of the blur that gives a slot's profile this shape."""
    return span / np.interp(slope / span, (SLOPES / SPANS)[::-1], SPANS[::-1])


def unblurred(span: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """The width of the slot that has this ``span`` under ``blur``. 0 if the blur alone is as wide."""
    blur = np.maximum(blur, LEAST_BLUR)
    return blur * np.interp(span / blur, SPANS, SLOTS, left=0)


def is_shaken(grey: np.ndarray, lines: Lines, spans: np.ndarray) -> np.ndarray:
    """Whether the surface beside each point's region is smeared across the line.

    A camera that moves turns a fine, dark crack into a wide, pale one with sharp edges, which no profile gives away.
    """
    places = lines.one_in(4)
    some, normals = lines[places], lines.normals[places]
    distances = (np.nan_to_num(spans[places]) + 6)[:, None] + np.arange(0, 16, 4)
    distances = np.hstack([distances, -distances])
    x, y = (some.points[:, axis, None] + distances * normals[:, axis, None] for axis in (0, 1))
    across = brightness_at(grey, x + 1, y) - brightness_at(grey, x - 1, y)
    down = brightness_at(grey, x, y + 1) - brightness_at(grey, x, y - 1)
    # As complex numbers with doubled angles, opposite gradients agree. No single edge may outweigh the rest.
    gradients = across + 1j * down
    strengths = np.abs(gradients) ** 2
    weights = 1 / np.maximum(strengths, 4 * median_by(some.owners, strengths.mean(1))[:, None] + 1)
    count = lines.owners.max() + 1
    doubled = (gradients**2 * weights).sum(1)
    leaning = np.bincount(some.owners, doubled.real, count) + 1j * np.bincount(some.owners, doubled.imag, count)
    leaning = (leaning / (np.bincount(some.owners, (strengths * weights).sum(1), count) + 5))[lines.owners]
    smooth_to_rough = (1 - np.abs(leaning)) / (1 + np.abs(leaning))
    smear = 1j * np.exp(0.5j * np.angle(leaning))
    return (smooth_to_rough < SHAKEN_BELOW) & (
        np.abs(lines.normals[:, 0] * smear.real + lines.normals[:, 1] * smear.imag) > 0.3
    )
