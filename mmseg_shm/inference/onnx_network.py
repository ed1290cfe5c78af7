"""An exported network on ONNX Runtime, which needs no torch."""

import json
from pathlib import Path

import numpy as np
import onnxruntime

from mmseg_shm.errors import InputError
from mmseg_shm.inference.card import ModelCard, View
from mmseg_shm.inference.deriving import card_for
from mmseg_shm.inference.segmenter import Segmenter
from mmseg_shm.io.progress import usable_cores

CARD_KEY = "mmseg_shm"
INPUT, OUTPUT = "photo", "scores"


def open_onnx(path: Path, device: str | None = None) -> tuple[Segmenter, bool]:
    """Also returns whether the card had to be derived."""
    if not path.is_file():
        raise InputError(f"There is no model at {path}. Check the path.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = usable_cores(), 4
    # Photos and tiles differ in size, and memory planned for one size would be kept beside the next.
    options.enable_mem_pattern = False
    providers = _providers(device)
    try:
        session = onnxruntime.InferenceSession(path, options, providers)
        stored = json.loads(session.get_modelmeta().custom_metadata_map[CARD_KEY])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise InputError(f"{path} is not a whole model that mmseg-shm export wrote. Export it again.") from error
    if (device or "").startswith("cuda") and session.get_providers()[0] != "CUDAExecutionProvider":
        raise InputError(f"ONNX Runtime could not start on {device}. Install the CUDA and cuDNN that it was built for.")

    def network(photo: np.ndarray) -> np.ndarray:
        return session.run([OUTPUT], {INPUT: np.ascontiguousarray(photo[..., ::-1])})[0]

    if stored["version"] == 1:
        card = card_for(stored["metainfo"], View(shrink_to=stored["scene_side"]), stored["trained_shrunk"])
        return Segmenter(card, network), True
    return Segmenter(ModelCard.from_plain(stored, path), network), False


def _providers(device: str | None) -> list:
    kind, _, number = (device or "").partition(":")
    if kind in ("", "cuda") and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        return [("CUDAExecutionProvider", {"device_id": number or "0"}), "CPUExecutionProvider"]
    if kind not in ("", "cpu"):
        raise InputError(f"ONNX Runtime has no device {device}. Leave out --device, or install onnxruntime-gpu.")
    return ["CPUExecutionProvider"]
