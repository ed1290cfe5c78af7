"""Smooth noise on an endless plane, read from one small tile."""

from functools import cache

import cv2
import numpy as np

TILE_TEXELS = 512
BLOB_TEXELS = 16  # the size of the tile's typical feature
LOOKUP_ROW = 1024  # cv2.remap takes 2D maps only, of under 32767 a side


def noise(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Fractal noise of mean 0 and deviation 1 at (N,) float32 coordinates. Blobs are about 1 across."""
    if u.size == 0:
        return np.zeros_like(u)
    texels = np.zeros((2, u.size + -u.size % LOOKUP_ROW), dtype=np.float32)
    texels[0, : u.size], texels[1, : u.size] = u, v
    texels *= BLOB_TEXELS
    texels -= np.floor(texels / TILE_TEXELS) * TILE_TEXELS
    columns, rows = texels.reshape(2, -1, LOOKUP_ROW)
    return cv2.remap(_tile(), columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP).ravel()[: u.size]


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at ``start``, 1 at ``end``, linear between and constant beyond."""
    return ((values - start) / (end - start)).clip(0, 1)


@cache
def _tile() -> np.ndarray:
    """White noise shaped in the frequency domain, which makes it wrap around seamlessly."""
    white = np.random.default_rng(0).standard_normal((TILE_TEXELS, TILE_TEXELS))
    cycles_per_texel = np.hypot(np.fft.fftfreq(TILE_TEXELS)[:, None], np.fft.rfftfreq(TILE_TEXELS))
    gain = 1 / (1 + (3 * BLOB_TEXELS * cycles_per_texel) ** 2) ** 0.8
    tile = np.fft.irfft2(np.fft.rfft2(white) * gain)
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)
