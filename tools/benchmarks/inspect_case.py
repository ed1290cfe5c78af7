"""Our contenders that predict as ``inspect`` does. An exported model needs no torch, so this file imports none."""

from argparse import Namespace
from collections.abc import Callable

import numpy as np

from mmseg_shm.inference.opening import open_model


def predict(contender: str, settings: Namespace) -> Callable[[], np.ndarray]:
    segmenter = open_model(settings.folder / ("exported.onnx" if "ONNX" in contender else "ours.pth"))
    if settings.half:
        segmenter.network.is_half = True  # type: ignore[attr-defined]
    photo = np.load(settings.folder / "photo.npy")
    return lambda: segmenter(photo).maps["component"]
