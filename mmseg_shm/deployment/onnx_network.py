"""An exported network on ONNX Runtime, which needs no torch."""

import json
from pathlib import Path

import numpy as np
import onnxruntime

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.segmenting import ModelCard
from mmseg_shm.progress import usable_cores

CARD_KEY, CARD_VERSION = "mmseg_shm", 1
INPUT, OUTPUT = "photo", "scores"


class OnnxNetwork:
    def __init__(self, path: Path, device: str | None = None) -> None:
        if not path.is_file():
            raise InputError(f"There is no model at {path}. Check the path.")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = usable_cores(), 4
        # Photos and tiles differ in size, and memory planned for one size would be kept beside the next.
        options.enable_mem_pattern = False
        providers = _providers(device)
        try:
            self.session = onnxruntime.InferenceSession(path, options, providers)
            card = json.loads(self.session.get_modelmeta().custom_metadata_map[CARD_KEY])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"{path} is not a whole model that mmseg-shm export wrote. Export it again.") from error
        if card.pop("version") > CARD_VERSION:
            raise InputError(f"{path} is from a later release. Upgrade mmseg-shm, or export it again.")
        self.card = ModelCard(**card)

    def scores(self, photo: np.ndarray) -> np.ndarray:
        return self.session.run([OUTPUT], {INPUT: np.ascontiguousarray(photo[..., ::-1])})[0]


def _providers(device: str | None) -> list:
    kind, _, number = (device or "").partition(":")
    has_gpu = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    if kind not in ("", "cpu", *["cuda"] * has_gpu):
        raise InputError(f"ONNX Runtime has no device {device}. Leave out --device, or install onnxruntime-gpu.")
    return [("CUDAExecutionProvider", {"device_id": number or "0"})] * (has_gpu and kind != "cpu") + [
        "CPUExecutionProvider"
    ]
