"""MaskFormer with a last look at the photo's own pixels, since its masks have a quarter of their resolution."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmseg.registry import MODELS
from torch import Tensor, nn

from mmseg_shm.errors import InputError
from mmseg_shm.imaging.skeleton import thinned
from mmseg_shm.models.maskformer.head import Queries, SHMMaskFormerHead
from mmseg_shm.models.maskformer.losses import dice_loss
from mmseg_shm.models.maskformer.targets import Targets

DILATIONS = (1, 2, 1)
LEAST_SCORE = 1e-2  # Lets the refinement overrule a class that the queries have ruled out.
PIXEL_WEIGHT, CENTRE_LINE_WEIGHT = 2.0, 0.5
LINE_SLACK = 2  # Pixels. Drawn lines stray, and a model that must cover them exactly learns to widen hairlines.


@MODELS.register_module()
class RefinedMaskFormerHead(SHMMaskFormerHead):
    """A few narrow convolutions over the photo and the class scores correct those scores at full resolution.

    It predicts logits. Its ``feats`` start with the normalised photo.

    Args:
        thin_classes: Classes such as cracks, counted from 0 through all layers. Their centre lines get a loss of
            their own, in which a hairline weighs as much as a wide crack of the same length.
    """

    sees_photo = True

    def __init__(
        self, *, refinement_channels: int = 16, thin_classes: Sequence[int] = (), **head_arguments: Any
    ) -> None:
        super().__init__(**head_arguments)
        if not set(thin_classes) <= set(range(self.num_classes)):
            raise InputError(f"thin_classes is {thin_classes}, but must hold numbers below {self.num_classes}.")
        self.thin_classes = list(thin_classes)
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
        layers = logits.contiguous().split(list(self.layers.values()), dim=1)
        log_probabilities = torch.cat([layer.log_softmax(1) for layer in layers], dim=1)
        inside, outside = (one.view_as(log_probabilities) for one in targets.all_masks_at(logits.shape[-2:]))
        losses = super()._losses(feats, queries, targets)
        losses["loss_refined"] = PIXEL_WEIGHT * pixel_loss(log_probabilities, inside, outside)
        if thin := self.thin_classes:
            missed = centre_line_loss(log_probabilities[:, thin].exp(), inside[:, thin])
            losses["loss_centre_line"] = CENTRE_LINE_WEIGHT * missed
        return losses

    def _refine(self, photo: Tensor, scores: Tensor) -> Tensor:
        both = torch.cat([photo, 2 * scores - 1], dim=1).contiguous(memory_format=torch.channels_last)
        return (scores + LEAST_SCORE).log() + self.refinement(both)


def pixel_loss(log_probabilities: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """Cross-entropy, and each class's dice over the whole batch. All are (batch, classes, height, width)."""
    probabilities = log_probabilities.exp()
    overlap, spilled, area = (one.sum((0, 2, 3)) for one in (probabilities * inside, probabilities * outside, inside))
    entropy = -(log_probabilities * inside).sum() / area.sum().clamp(min=1)
    return entropy + dice_loss(overlap, overlap + spilled, area).mean()


def centre_line_loss(probabilities: Tensor, inside: Tensor) -> Tensor:
    """The share of the true centre lines that has no prediction nearby."""
    lines = torch.from_numpy(thinned(inside.bool().cpu().numpy())).to(inside.device)
    nearby = F.max_pool2d(probabilities, 2 * LINE_SLACK + 1, stride=1, padding=LINE_SLACK)
    return ((1 - nearby) * lines).sum() / lines.sum().clamp(min=1)
