"""MTI-Net's building blocks. A list of maps holds one (batch, channels, h, w) map for each task."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule, build_norm_layer
from torch import Tensor, nn

GATE_REDUCTION = 16


def enlarge(coarse: Tensor, size: Sequence[int]) -> Tensor:
    return coarse if coarse.shape[-2:] == tuple(size) else F.interpolate(coarse, tuple(size), mode="bilinear")


class Residual(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, norm_cfg: dict) -> None:
        super().__init__()
        self.first = ConvModule(in_channels, out_channels, 3, padding=1, norm_cfg=norm_cfg)
        self.second = ConvModule(out_channels, out_channels, 3, padding=1, norm_cfg=norm_cfg, act_cfg=None)
        self.shortcut = (
            nn.Identity()
            if in_channels == out_channels
            else ConvModule(in_channels, out_channels, 1, norm_cfg=norm_cfg, act_cfg=None)
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.second(self.first(x)) + self.shortcut(x), inplace=True)


class SqueezeExcitation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(1, channels // GATE_REDUCTION)
        self.gate = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.mean((2, 3)))[:, :, None, None]


class FeaturePropagation(nn.Module):
    """Blends the tasks' features into a shared map, of which each task takes what it needs to the next scale."""

    def __init__(self, tasks: int, channels: int, norm_cfg: dict) -> None:
        super().__init__()
        joint, hidden = tasks * channels, tasks * channels // 4
        self.scores = nn.Sequential(
            Residual(joint, hidden, norm_cfg), Residual(hidden, hidden, norm_cfg), nn.Conv2d(hidden, joint, 1)
        )
        self.share = Residual(joint, channels, norm_cfg)
        self.gates = nn.ModuleList(SqueezeExcitation(channels) for _ in range(tasks))

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        joint = torch.cat(list(features), dim=1)
        weights = self.scores(joint).unflatten(1, (len(features), -1)).softmax(1).flatten(1, 2)
        shared = self.share(joint * weights)
        return [own + gate(shared) for own, gate in zip(features, self.gates, strict=True)]


class Distillation(nn.Module):
    """Adds to each task's features a gated message from every other task."""

    def __init__(self, tasks: int, channels: int) -> None:
        super().__init__()
        # All that one task sends, a message and a gate for each other task, is one convolution.
        self.senders = nn.ModuleList(
            nn.Conv2d(channels, 2 * (tasks - 1) * channels, 3, padding=1, bias=False) for _ in range(tasks)
        )

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        distilled = list(features)
        for sender, (own, convolution) in enumerate(zip(features, self.senders, strict=True)):
            receivers = [task for task in range(len(features)) if task != sender]
            messages = F.glu(convolution(own), dim=1).chunk(len(receivers), dim=1)
            for receiver, message in zip(receivers, messages, strict=True):
                distilled[receiver] = distilled[receiver] + message
        return distilled


class Aggregation(nn.Module):
    """One task's prediction at the finest scale, from its maps at all scales, finest first."""

    def __init__(self, in_channels: Sequence[int], outputs: int, norm_cfg: dict) -> None:
        super().__init__()
        width = sum(in_channels)
        self.mix = nn.Sequential(
            nn.Conv2d(width, width, 1), build_norm_layer(norm_cfg, width)[1], nn.ReLU(inplace=True)
        )
        self.predict = nn.Conv2d(width, outputs, 1)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        return self.predict(self.mix(torch.cat([enlarge(scale, maps[0].shape[-2:]) for scale in maps], dim=1)))
