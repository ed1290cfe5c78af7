"""MaskFormer with a last look at the photo's own pixels, since its masks have a quarter of their resolution."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmseg.registry import MODELS
from torch import Tensor, nn

from mmseg_shm.layers import UNLABELLED
from mmseg_shm.models.maskformer.head import Queries, SHMMaskFormerHead
from mmseg_shm.models.maskformer.losses import dice_loss
from mmseg_shm.models.maskformer.targets import Targets

DILATIONS = (1, 2, 1)
LEAST_SCORE = 1e-2  # Lets the refinement overrule a class that the queries have ruled out.
LOSS_WEIGHT = 2.0


@MODELS.register_module()
class RefinedMaskFormerHead(SHMMaskFormerHead):
    """A few narrow convolutions over the photo and the class scores correct those scores at full resolution.

    It predicts logits. Its ``feats`` start with the normalised photo.
    """

    sees_photo = True

    def __init__(self, *, refinement_channels: int = 16, **head_arguments: Any) -> None:
        super().__init__(**head_arguments)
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

    def _losses(self, feats: Sequence[Tensor], queries: Queries, targets: Targets) -> dict[str, Tensor]:
        logits = self._refine(feats[0], self._scores(queries, feats[0].shape[-2:]))
        layers = zip(logits.split(list(self.layers.values()), dim=1), targets.labels.unbind(1), strict=True)
        refined = torch.stack([_pixel_loss(*layer) for layer in layers]).mean()
        return {**super()._losses(feats, queries, targets), "loss_refined": LOSS_WEIGHT * refined}

    def _refine(self, photo: Tensor, scores: Tensor) -> Tensor:
        both = torch.cat([photo, 2 * scores - 1], dim=1).contiguous(memory_format=torch.channels_last)
        return (scores + LEAST_SCORE).log() + self.refinement(both)


def _pixel_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, and each class's dice over the whole batch, on labelled pixels."""
    labelled = (labels != UNLABELLED)[:, None]
    inside = labels[:, None] == torch.arange(logits.shape[1], device=labels.device)[:, None, None]
    log_probabilities = F.log_softmax(logits.contiguous(), dim=1)
    probabilities = log_probabilities.exp() * labelled
    overlap, predicted, area = (one.sum((0, 2, 3)) for one in (probabilities * inside, probabilities, inside))
    entropy = -(log_probabilities * inside).sum() / labelled.sum().clamp(min=1)
    return entropy + dice_loss(overlap, predicted, area).mean()
