"""mmseg's visualizer, for today's OpenCV."""

from typing import Any

import numpy as np
from mmseg.registry import VISUALIZERS
from mmseg.visualization import SegLocalVisualizer


@VISUALIZERS.register_module()
class SHMVisualizer(SegLocalVisualizer):
    """mmseg's browse_dataset.py passes a picture whose channels lie apart, on which OpenCV refuses to draw."""

    def add_datasample(self, name: str, image: np.ndarray, *args: Any, **options: Any) -> None:
        super().add_datasample(name, np.ascontiguousarray(image), *args, **options)
