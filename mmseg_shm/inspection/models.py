"""One or more models that look at the same photo, such as one for components and one for damage."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmseg_shm.configs import READY, READY_MODEL
from mmseg_shm.errors import InputError
from mmseg_shm.inference.opening import open_model
from mmseg_shm.inference.segmenter import Prediction, Segmenter
from mmseg_shm.io.files import file_digest
from mmseg_shm.kinds import COMPONENT, KindChoices, is_defect, settle
from mmseg_shm.layers import DEFAULT_LAYER, DEPTH, Layer


class Models:
    """A ``MaskSource``. Each layer has a name that no other model's has."""

    def __init__(
        self, segmenters: Sequence[Segmenter], choices: KindChoices, files: Sequence[Path] = (), float32: bool = False
    ) -> None:
        self.segmenters, self.model_files, self.float32 = segmenters, files, float32
        self.has_depth = any(segmenter.card.depth for segmenter in segmenters)
        self.layers: list[Layer] = []
        for layer in settle([layer for segmenter in segmenters for layer in segmenter.card.layers], choices):
            self.layers.append(replace(layer, name=self._free_name(layer)))

    @classmethod
    def open(cls, paths: Sequence[Path], choices: KindChoices, device: str | None, float32: bool = False) -> Models:
        paths = [READY_MODEL if str(path) == READY else path for path in paths or [Path(READY)]]
        return cls([open_model(path, device, float32) for path in paths], choices, paths, float32)

    def identity(self) -> dict[str, Any]:
        models = zip(self.model_files, self.segmenters, strict=True)
        return {
            "models": [
                {
                    "file": READY if path == READY_MODEL else path.name,
                    "sha256": file_digest(path),
                    "validation": segmenter.card.validation,
                }
                for path, segmenter in models
            ],
            # What was asked for, and not what this machine chose: another must be able to finish the run.
            **({"float32": True} if self.float32 else {}),
        }

    def files(self, photo: Path) -> list[Path]:
        return []

    def segment(self, path: Path | None, photo: np.ndarray, focal_px: float | None) -> Prediction:
        """Of several depths, the first model's counts."""
        merged, layers, depths = Prediction({}, {}, {}), iter(self.layers), []
        for segmenter in self.segmenters:
            found = segmenter(photo, focal_px)
            if DEPTH in found.maps:
                depths.append(found.maps.pop(DEPTH))
            for (task, classes), layer in zip(found.maps.items(), layers, strict=False):
                merged.maps[layer.name] = classes
                if task in found.confidence:
                    merged.confidence[layer.name] = found.confidence[task]
        if depths:
            merged.maps[DEPTH] = depths[0]
        return merged

    def _free_name(self, layer: Layer) -> str:
        if any(list(other.classes) == list(layer.classes) for other in self.layers):
            raise InputError(f"Two models predict {', '.join(layer.classes)}, so all would be found twice. Use one.")
        name = layer.name
        if name == DEFAULT_LAYER and len(self.segmenters) > 1:
            name = COMPONENT if COMPONENT in layer.kinds and not any(map(is_defect, layer.kinds)) else "damage"
        while name in (other.name for other in self.layers):
            name += "_"
        return name
