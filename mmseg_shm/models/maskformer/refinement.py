"""MaskFormer with a last look at the photo's own pixels, since its masks have a quarter of their resolution."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_shm.models.maskformer.head import Queries, SHMMaskFormerHead
from mmseg_shm.models.pixel_losses import PixelLosses
from mmseg_shm.models.targets import Targets

DILATIONS = (1, 2, 1)
LEAST_SCORE = 1e-2  # Lets the refinement overrule a class that the queries have ruled out.


@MODELS.register_module()
class RefinedMaskFormerHead(SHMMaskFormerHead):
    """A few narrow convolutions over the photo and the class scores correct those scores at full resolution.

    It predicts logits. Its ``feats`` start with the normalised photo.

    Args:
        thin_classes: As in ``PixelLosses``.
    """

    sees_photo = True

    def __init__(
        self, *, refinement_channels: int = 16, thin_classes: Sequence[int] = (), **head_arguments: Any
    ) -> None:
        super().__init__(**head_arguments)
        self.pixel_losses = PixelLosses(self.layers, thin_classes)
        self.prepare_sample = self.pixel_losses.add_centre_lines
        widths = [3 + self.num_classes, *[refinement_channels] * len(DILATIONS)]
        self.refinement = nn.Sequential(
            *(
                ConvModule(given, width, 3, padding=dilation, dilation=dilation, norm_cfg=dict(type="BN"))
                for given, width, dilation in zip(widths, widths[1:], DILATIONS, strict=False)
            ),
            nn.Conv2d(refinement_channels, self.num_classes, 3, padding=1),
        )

    def predict(
        self, feats: Sequence[Tensor], batch_img_metas: Sequence[dict], test_cfg: Mapping[str, Any] | None
    ) -> Tensor:
        return self._refine(feats[0], super().predict(feats, batch_img_metas, test_cfg))

    def _query(self, feats: Sequence[Tensor], padding: Tensor | None) -> Queries:
        return super()._query(feats[1:], padding)

    def _losses(
        self, feats: Sequence[Tensor], samples: Sequence[SegDataSample], queries: Queries, targets: Targets
    ) -> dict[str, Tensor]:
        logits = self._refine(feats[0], self._scores(queries, feats[0].shape[-2:]))
        return super()._losses(feats, samples, queries, targets) | self.pixel_losses(logits, samples, targets)

    def _refine(self, photo: Tensor, scores: Tensor) -> Tensor:
        both = torch.cat([photo, 2 * scores - 1], dim=1).contiguous(memory_format=torch.channels_last)
        return (scores + LEAST_SCORE).log() + self.refinement(both)
