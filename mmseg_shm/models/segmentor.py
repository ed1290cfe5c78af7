"""The segmentor for heads that predict any number of label layers, and depth."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.model import initialize
from mmengine.structures import PixelData
from mmseg.models import EncoderDecoder, UNet
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_shm.errors import InputError
from mmseg_shm.imaging.tiling import Window, blended_pieces
from mmseg_shm.io.camera import lens_ratio
from mmseg_shm.layers import NEAREST_PREDICTION, layer_fields

FLIP_AXES = {"horizontal": (-1,), "vertical": (-2,), "diagonal": (-2, -1)}


@MODELS.register_module()
class MultiTaskSegmentor(EncoderDecoder):
    """A backbone, perhaps a neck, and a head as ``mmseg_shm.models.heads`` describes it.

    A prediction holds ``pred_sem_seg`` and ``seg_logits`` for the first layer, and the same names
    with ``_<layer>`` appended for each further one, and ``pred_depth_map`` in metres.

    Args:
        pretrained: Starting weights for the backbone and, if they hold one, the head: a Hugging Face
            name, a URL, a file or a folder.
        kept_classes: For each class, its place among those of ``pretrained``, or None. Otherwise all start afresh.
        test_cfg: ``mode='whole'``, or ``mode='slide'`` with ``crop_size`` and ``stride`` as (height, width).

    Attributes:
        focal_px: From the model's card. Depth is learnt as a lens of this focal length would show it.
    """

    traces_any_size = False
    focal_px: float | None = None

    def __init__(
        self,
        backbone: dict,
        decode_head: dict,
        neck: dict | None = None,
        data_preprocessor: dict | None = None,
        pretrained: str | None = None,
        train_cfg: dict | None = None,
        test_cfg: dict | None = None,
        kept_classes: Sequence[int | None] | None = None,
    ) -> None:
        if pretrained and backbone.get("init_cfg"):
            raise InputError("Both model.pretrained and model.backbone.init_cfg are set. Keep model.pretrained alone.")
        super().__init__(
            backbone,
            decode_head,
            neck=neck,
            train_cfg=train_cfg,
            test_cfg=test_cfg or {"mode": "whole"},
            data_preprocessor=data_preprocessor or {"type": "SHMDataPreProcessor"},
        )
        self.pretrained, self.kept_classes = pretrained, kept_classes
        is_fragile = any(map(_breaks_with_channels_last, self.modules()))
        self.memory_format = torch.contiguous_format if is_fragile else torch.channels_last
        if kept_classes and len(kept_classes) != (count := self.decode_head.num_classes):
            raise InputError(f"model.kept_classes must have a place or None for each of the {count} classes.")

    def init_weights(self) -> None:
        if self.pretrained:
            if self.with_neck:
                self.neck.init_weights()
            self.decode_head.init_weights()
            initialize(self, dict(type="SegmentorWeights", source=self.pretrained, kept=self.kept_classes))
        else:
            super().init_weights()

    def extract_feat(self, inputs: Tensor) -> list[Tensor]:
        if torch.onnx.is_in_onnx_export() and not self.traces_any_size:
            # Some of mmseg's modules are traced for one size. This makes the graph refuse every other size.
            inputs = inputs.expand(*map(int, inputs.shape))
        inputs = inputs.contiguous(memory_format=self.memory_format)
        maps = super().extract_feat(inputs)
        return [inputs, *maps] if getattr(self.decode_head, "sees_photo", False) else maps

    def loss(self, inputs: Tensor, data_samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        for sample in data_samples:
            if "gt_depth_map" in sample:
                sample.gt_depth_map.data = sample.gt_depth_map.data / lens_ratio(sample.get("focal_px"), self.focal_px)
        return super().loss(inputs, data_samples)

    def inference(self, inputs: Tensor, batch_img_metas: list[dict]) -> Tensor:
        if self.test_cfg.get("mode") != "slide":
            return self.encode_decode(inputs, batch_img_metas)

        def predict(window: Window) -> Tensor:
            return scores_of(self, inputs[:, :, window[0], window[1]])

        # Tiles lie on the photo without its padding, as the Segmenter lays them.
        sizes = [meta["img_shape"] for meta in batch_img_metas] or [inputs.shape[2:]]
        tile, size = self.test_cfg["crop_size"], [max(lengths) for lengths in zip(*sizes, strict=True)]
        overlap = [length - stride for length, stride in zip(tile, self.test_cfg["stride"], strict=True)]
        scores = inputs.new_zeros(len(inputs), self.decode_head.out_channels, *inputs.shape[2:])
        for (rows, columns), piece in blended_pieces(predict, size, tile, overlap, scores.new_tensor):
            scores[:, :, rows, columns] = piece
        return scores

    def postprocess_result(
        self, seg_logits: Tensor, data_samples: Sequence[SegDataSample] | None = None
    ) -> list[SegDataSample]:
        samples = list(data_samples or (SegDataSample() for _ in seg_logits))
        for sample, scores in zip(samples, seg_logits, strict=True):
            layers = self.decode_head.layers
            *per_layer, depth = _as_in_photo(scores, sample.metainfo).split(
                [*layers.values(), int(self.decode_head.depth)]
            )
            for field, layer_scores in zip(layer_fields("seg_logits", layers), per_layer, strict=True):
                set_scores(sample, field, layer_scores)
            if self.decode_head.depth:
                zoom = sample.get("zoom", 1.0) * lens_ratio(sample.get("focal_px"), self.focal_px)
                sample.pred_depth_map = PixelData(data=depth.clamp(min=NEAREST_PREDICTION) * zoom)
        return samples


def _breaks_with_channels_last(module: nn.Module) -> bool:
    """oneDNN crashes or gives wrong gradients: https://github.com/uxlfoundation/oneDNN/issues/6035"""
    if not isinstance(module, nn.Conv2d):
        return False
    return module.kernel_size == (1, 1) and module.stride != (1, 1) and module.in_channels < 16


def scores_of(model: EncoderDecoder, inputs: Tensor) -> Tensor:
    """Any segmentor's scores (batch, channels, height, width) for normalised ``inputs`` of any size."""
    height, width = inputs.shape[2:]
    step = _size_step(model)
    bottom, right = ((length + step - 1) // step * step - length for length in (height, width))
    padded = F.pad(inputs, (0, right, 0, bottom))
    return model.encode_decode(padded, [{"img_shape": padded.shape[2:]}])[:, :, :height, :width]


def _size_step(model: EncoderDecoder) -> int:
    """The multiple that the model's own tests pad to. UNet refuses other sizes, where its config names none."""
    if step := (getattr(model.data_preprocessor, "test_cfg", None) or {}).get("size_divisor"):
        return step
    return 2 ** (model.backbone.num_stages - 1) if isinstance(model.backbone, UNet) else 1


def set_scores(sample: SegDataSample, field: str, scores: Tensor) -> None:
    """Store a layer's scores under its ``seg_logits`` field, and the winning classes beside them."""
    # Across the outer axis of a CPU tensor, max is several times faster than argmax.
    classes = scores.max(dim=0, keepdim=True).indices
    setattr(sample, field, PixelData(data=scores))
    setattr(sample, field.replace("seg_logits", "pred_sem_seg", 1), PixelData(data=classes))


def _as_in_photo(scores: Tensor, meta: Mapping[str, Any]) -> Tensor:
    """Undo the padding, flip and resizing of one image's scores (channels, height, width)."""
    _, right, _, bottom = meta.get("img_padding_size") or meta.get("padding_size") or (0, 0, 0, 0)
    scores = scores[:, : scores.shape[1] - bottom, : scores.shape[2] - right]
    if meta.get("flip"):
        scores = scores.flip(FLIP_AXES[meta["flip_direction"]])
    size = tuple(meta.get("ori_shape", scores.shape[1:]))
    return scores if size == scores.shape[1:] else F.interpolate(scores[None], size, mode="bilinear")[0]
