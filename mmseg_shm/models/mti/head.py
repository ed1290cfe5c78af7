"""The MTI-Net head (Vandenhende et al., 2020) for any number of label layers, with or without depth."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_shm.errors import InputError
from mmseg_shm.layers import DEPTH, layer_fields
from mmseg_shm.models.heads import ClassCounts, class_counts, input_size
from mmseg_shm.models.mti.blocks import Aggregation, Distillation, FeaturePropagation, Residual, enlarge
from mmseg_shm.models.mti.losses import depth_loss, label_loss, relative_depth_loss, sampled

FINEST_STRIDE = 4


class Scale(nn.Module):
    """One scale's task features, their initial predictions, and the two ways in which tasks exchange them."""

    def __init__(
        self,
        channels: int,
        from_coarser: int,
        outputs: Sequence[int],
        norm_cfg: dict,
        propagates: bool,
        distils: bool,
        starts_as_identity: bool,
    ) -> None:
        super().__init__()
        self.refine = nn.ModuleList(
            nn.Sequential(Residual(channels + from_coarser, channels, norm_cfg), Residual(channels, channels, norm_cfg))
            for _ in outputs
        )
        self.predict = nn.ModuleList(nn.Conv2d(channels, count, 1) for count in outputs)
        self.propagate = FeaturePropagation(len(outputs), channels, norm_cfg) if propagates else None
        self.distil = Distillation(len(outputs), channels) if distils else nn.Identity()
        # How much of each channel of its task features a task adds to the backbone's map.
        self.openings = nn.Parameter(torch.zeros(len(outputs), channels, 1, 1)) if starts_as_identity else None

    def for_aggregation(self, shared: Tensor, features: Sequence[Tensor]) -> list[Tensor]:
        distilled = self.distil(features)
        if self.openings is None:
            return distilled
        openings = self.openings.to(shared.dtype)
        return [shared + opening * own for opening, own in zip(openings, distilled, strict=True)]

    def forward(self, shared: Tensor, propagated: Sequence[Tensor] | None) -> list[Tensor]:
        if propagated is None:
            return [refine(shared) for refine in self.refine]
        inputs = (torch.cat([shared, enlarge(coarse, shared.shape[-2:])], dim=1) for coarse in propagated)
        return [refine(own) for refine, own in zip(self.refine, inputs, strict=True)]


@MODELS.register_module()
class MTINetHead(BaseModule):
    """Each label layer is a task, and so is depth, which comes last and in metres.

    Args:
        in_channels: Channels of the backbone's maps, finest first.
        num_classes: A count, or ``[(layer, count), ...]`` in the data set's order; ``[]`` for depth alone.
        initial_predictions: False leaves the aggregation alone, which is the single-task baseline.
        propagation, distillation: Switches for ablations. Both need ``initial_predictions``.
        channels: Widths to project the backbone's maps to. The head's cost grows with their square.
        typical_depth: Metres. Depth is then learnt relative to it, which takes far fewer steps.
        loss_weights: ``{task: weight}`` for tasks whose weight is not 1.
        start_as_identity: The interaction blocks add to the backbone's maps through weights that start at 0. In the
            paper they replace those maps, so that pretrained features must first pass many untrained layers.
        relative_depth: Divide the depth loss by the mean distance. In metres, it drowns the labels' loss.
        initial_weight: Of the loss of each scale's initial predictions.
        initial_at_label_size: False judges those predictions at their own size, which takes far less time.
    """

    align_corners = False

    def __init__(
        self,
        in_channels: Sequence[int],
        num_classes: ClassCounts,
        depth: bool = False,
        initial_predictions: bool = True,
        propagation: bool = True,
        distillation: bool = True,
        channels: Sequence[int] | None = None,
        typical_depth: float | None = None,
        loss_weights: Mapping[str, float] | None = None,
        norm_cfg: dict | None = None,
        start_as_identity: bool = False,
        relative_depth: bool = False,
        initial_weight: float = 1.0,
        initial_at_label_size: bool = True,
    ) -> None:
        super().__init__()
        self.layers, self.depth, self.typical_depth = class_counts(num_classes), depth, typical_depth
        self.tasks = {**self.layers, DEPTH: 1} if depth else self.layers
        self.num_classes, self.out_channels = sum(self.layers.values()), sum(self.tasks.values())
        self.loss_weights, self.initial_weight = dict(loss_weights or {}), initial_weight
        self.initial_at_label_size = initial_at_label_size
        self.depth_loss = relative_depth_loss if relative_depth else depth_loss
        if not self.tasks:
            raise InputError("MTINetHead has no task. Give it num_classes, or depth=True.")
        if unknown := self.loss_weights.keys() - self.tasks.keys():
            raise InputError(f"loss_weights names {', '.join(unknown)}, but the tasks are {', '.join(self.tasks)}.")

        norm_cfg, outputs = norm_cfg or dict(type="BN"), list(self.tasks.values())
        widths = list(channels or in_channels)
        self.project = nn.ModuleList(
            ConvModule(given, width, 1, norm_cfg=norm_cfg) if channels else nn.Identity()
            for given, width in zip(in_channels, widths, strict=True)
        )
        coarser = [*widths[1:], 0] if propagation else [0] * len(widths)
        distils = distillation and len(outputs) > 1
        self.scales: Any = nn.ModuleList(
            Scale(width, coarser[level], outputs, norm_cfg, propagation and level > 0, distils, start_as_identity)
            for level, width in enumerate(widths if initial_predictions else ())
        )
        self.aggregate = nn.ModuleList(Aggregation(widths, count, norm_cfg) for count in outputs)
        # mmcv's initial weights are up to five times as large as torch's, which slows Adam behind a BatchNorm.
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                module.reset_parameters()

    def init_weights(self) -> None:
        """Every module has initialised itself."""

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        """All tasks' outputs at the finest scale, (batch, out_channels, h, w)."""
        return torch.cat(self._outputs(feats)[0], dim=1)

    def predict(
        self, feats: Sequence[Tensor], batch_img_metas: Sequence[dict], test_cfg: Mapping[str, Any] | None
    ) -> Tensor:
        """Logits and depth at the size of the network's input, padding included."""
        return enlarge(self(feats).float(), input_size(batch_img_metas, test_cfg))

    def loss(
        self, feats: Sequence[Tensor], samples: Sequence[SegDataSample], train_cfg: object = None
    ) -> dict[str, Tensor]:
        """``loss_<task>`` of the final outputs, and ``s<stride>.loss_<task>`` of the initial ones."""
        final, features = self._outputs(feats)
        initial = {}
        for level, (scale, maps) in enumerate(zip(self.scales, features, strict=True)):
            outputs = [predict(own) for predict, own in zip(scale.predict, maps, strict=True)]
            initial[FINEST_STRIDE << level] = self._in_metres(outputs)

        criteria: list[tuple[str, Any]] = [(field, label_loss) for field in layer_fields("gt_sem_seg", self.layers)]
        if self.depth:
            criteria.append(("gt_depth_map", self.depth_loss))
        losses = {}
        for index, (task, (field, criterion)) in enumerate(zip(self.tasks, criteria, strict=True)):
            truth = torch.cat([getattr(sample, field).data for sample in samples])
            weight = self.loss_weights.get(task, 1.0)
            losses[f"loss_{task}"] = weight * criterion(final[index], truth)
            for stride, outputs in initial.items():
                judged_by = truth if self.initial_at_label_size else sampled(truth, outputs[index].shape[-2:])
                losses[f"s{stride}.loss_{task}"] = weight * self.initial_weight * criterion(outputs[index], judged_by)
        return losses

    def _outputs(self, feats: Sequence[Tensor]) -> tuple[list[Tensor], list[list[Tensor]]]:
        """Each task's final output, and the task features of each scale, finest first."""
        feats = [project(shared) for project, shared in zip(self.project, feats, strict=True)]
        features: list[list[Tensor]] = []
        distilled = [[shared] * len(self.tasks) for shared in feats]
        propagated = None
        for level in reversed(range(len(self.scales))):
            scale = self.scales[level]
            features.insert(0, scale(feats[level], propagated))
            distilled[level] = scale.for_aggregation(feats[level], features[0])
            if scale.propagate:
                propagated = scale.propagate(features[0])
        per_task = zip(*distilled, strict=True)
        final = [aggregate(maps) for aggregate, maps in zip(self.aggregate, per_task, strict=True)]
        return self._in_metres(final), features

    def _in_metres(self, outputs: list[Tensor]) -> list[Tensor]:
        if self.depth and self.typical_depth:
            return [*outputs[:-1], self.typical_depth * (1 + outputs[-1].float())]
        return outputs
