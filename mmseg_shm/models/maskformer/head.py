"""The MaskFormer head: mmdet's network under mmseg's names, with our matching, loss and decoding."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmdet.models.layers import DetrTransformerDecoder, SinePositionalEncoding
from mmdet.utils import reduce_mean
from mmengine.model import BaseModule, caffe2_xavier_init
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_shm.configs import type_name
from mmseg_shm.errors import InputError
from mmseg_shm.models.chunks import joined
from mmseg_shm.models.heads import ClassCounts, class_counts, input_size, is_tile
from mmseg_shm.models.maskformer.decode import class_scores, class_weights, needed_queries
from mmseg_shm.models.maskformer.losses import LossWeights, class_loss, mask_losses
from mmseg_shm.models.maskformer.matcher import Matches, match, matching_costs
from mmseg_shm.models.maskformer.pixel_decoder import FoldedPixelDecoder
from mmseg_shm.models.targets import Targets

Size = Sequence[int]


class Queries(NamedTuple):
    """What the network says about a batch. A stage is one layer of the transformer decoder."""

    class_logits: Tensor  # (stages, batch, queries, classes + 1)
    embeddings: Tensor  # (stages, batch, queries, channels)
    pixels: Tensor  # (batch, channels, h, w)


@MODELS.register_module()
class SHMMaskFormerHead(BaseModule):
    """Loads and saves the state dict of mmseg's ``MaskFormerHead``; the defaults are the paper's.

    Args:
        in_channels: Channels of the backbone's maps, finest first.
        num_classes: A count, or ``[(layer, count), ...]`` in the data set's order to predict several layers.
        feat_channels: Width of both decoders; a multiple of 32.
        loss_weights: Fields of :class:`LossWeights` to change.
        loss_cls: As in mmseg's MaskFormer configs: its ``class_weight``, with "no object" last, and ``loss_weight``.
    """

    align_corners = False
    depth = False

    def __init__(
        self,
        in_channels: Sequence[int],
        num_classes: ClassCounts,
        feat_channels: int = 256,
        num_queries: int = 100,
        num_decoder_layers: int = 6,
        num_heads: int = 8,
        feedforward_channels: int = 2048,
        dropout: float = 0.1,
        loss_weights: Mapping[str, float] | None = None,
        loss_cls: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.layers = class_counts(num_classes)
        self.num_classes = self.out_channels = sum(self.layers.values())
        if num_queries < self.num_classes:
            raise InputError(
                f"num_queries is {num_queries}, but each of the {self.num_classes} classes may need a query. "
                f"Set model.decode_head.num_queries to {self.num_classes} or more."
            )
        self.loss_weights = LossWeights(**(loss_weights or {}))
        by_class = [1.0] * self.num_classes + [self.loss_weights.no_object]
        if loss_cls:
            by_class = _class_weight(loss_cls, by_class)
            self.loss_weights = replace(self.loss_weights, classes=loss_cls.get("loss_weight", 1.0))
        self.class_weight = nn.Buffer(torch.tensor(by_class), persistent=False)

        width = feat_channels
        attention = dict(embed_dims=width, num_heads=num_heads, attn_drop=dropout, proj_drop=dropout, batch_first=True)
        feedforward = dict(embed_dims=width, feedforward_channels=feedforward_channels, ffn_drop=dropout)
        self.pixel_decoder = FoldedPixelDecoder(in_channels, width)
        self.transformer_decoder = DetrTransformerDecoder(
            num_decoder_layers, dict(self_attn_cfg=attention, cross_attn_cfg=attention, ffn_cfg=feedforward)
        )
        self.decoder_input_proj = nn.Identity() if in_channels[-1] == width else nn.Conv2d(in_channels[-1], width, 1)
        self.decoder_pe = SinePositionalEncoding(width // 2, normalize=True)
        self.query_embed = nn.Embedding(num_queries, width)
        self.cls_embed = nn.Linear(width, self.num_classes + 1)
        self.mask_embed = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def init_weights(self) -> None:
        caffe2_xavier_init(self.decoder_input_proj)
        self.pixel_decoder.init_weights()
        for parameter in self.transformer_decoder.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)

    def forward(self, feats: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The last stage's class logits (batch, queries, classes + 1) and mask logits (batch, queries, h, w)."""
        queries = self._query(feats, padding=None)
        masks = map(self.pixel_decoder.masks, queries.pixels, queries.embeddings[-1], strict=True)
        return queries.class_logits[-1], torch.stack(list(masks))

    def predict(
        self, feats: Sequence[Tensor], batch_img_metas: Sequence[dict], test_cfg: Mapping[str, Any] | None
    ) -> Tensor:
        """Scores (batch, classes, height, width) at the size of the network's input, padding included."""
        size, padding = input_size(batch_img_metas, test_cfg), None
        if not is_tile(test_cfg):
            padding = _padded_tokens([meta["img_shape"] for meta in batch_img_metas], size, feats[-1])
        return self._scores(self._query(feats, padding), size)

    def loss(
        self, feats: Sequence[Tensor], samples: Sequence[SegDataSample], train_cfg: object = None
    ) -> dict[str, Tensor]:
        """Class, focal and dice loss of every stage, under mmseg's names."""
        targets = Targets.of(samples, self.layers)
        padding = _padded_tokens([sample.img_shape for sample in samples], targets.labels.shape[-2:], feats[-1])
        return self._losses(feats, samples, self._query(feats, padding), targets)

    def _losses(
        self, feats: Sequence[Tensor], samples: Sequence[SegDataSample], queries: Queries, targets: Targets
    ) -> dict[str, Tensor]:
        labels, matches = targets.labels, self._match(queries, targets)
        mask_logits = self._matched_masks(queries, matches)

        with torch.autocast(labels.device.type, enabled=False):
            stages = torch.arange(len(queries.class_logits), device=labels.device)
            assigned = labels.new_full(queries.class_logits.shape[:3], self.num_classes, dtype=torch.long)
            assigned[stages, matches.images[:, None], matches.queries] = matches.classes[:, None]
            weights = self.loss_weights
            classes = class_loss(queries.class_logits.float(), assigned, targets.judged, self.class_weight)
            focal, dice = mask_losses(mask_logits.float(), targets.regions(matches.images, matches.classes))
            mask_count = reduce_mean(targets.present.sum().float()).clamp(min=1)

        terms = {
            "loss_cls": weights.classes * classes,
            "loss_mask": weights.focal * focal.sum(0) / mask_count,
            "loss_dice": weights.dice * dice.sum(0) / mask_count,
        }
        prefixes = [*(f"d{stage}." for stage in range(len(stages) - 1)), ""]
        return {prefix + name: term[stage] for stage, prefix in enumerate(prefixes) for name, term in terms.items()}

    def _query(self, feats: Sequence[Tensor], padding: Tensor | None) -> Queries:
        memory = self.decoder_input_proj(feats[-1])
        positions = self.decoder_pe(padding, memory).to(memory.dtype)
        query_positions = self.query_embed.weight.expand(len(memory), -1, -1)
        tokens = memory.flatten(2).transpose(1, 2)
        states = self.transformer_decoder(
            query=torch.zeros_like(query_positions),
            key=tokens,
            value=tokens,
            query_pos=query_positions,
            key_pos=positions.flatten(2).transpose(1, 2),
            key_padding_mask=None if padding is None else padding.flatten(1),
        )
        return Queries(self.cls_embed(states), self.mask_embed(states), self.pixel_decoder(feats))

    def _scores(self, queries: Queries, size: Size) -> Tensor:
        images = zip(queries.class_logits[-1], queries.embeddings[-1], queries.pixels, strict=True)
        return joined([self._decode(*image, size)[None] for image in images], dim=0)

    def _decode(self, class_logits: Tensor, embeddings: Tensor, pixels: Tensor, size: Size) -> Tensor:
        weights = class_weights(class_logits)
        if weights.is_cpu:  # A GPU would lose more by waiting for the count than it saves.
            needed = needed_queries(weights)
            weights, embeddings = weights[:, needed], embeddings[needed]
        mask_logits = self.pixel_decoder.masks(pixels, embeddings)
        with torch.autocast(weights.device.type, enabled=False):
            return class_scores(weights, mask_logits, size)

    @torch.no_grad()
    def _match(self, queries: Queries, targets: Targets) -> Matches:
        features = self.pixel_decoder.mask_feature(queries.pixels).float()
        inside, outside = targets.all_masks_at(features.shape[-2:])
        with torch.autocast(features.device.type, enabled=False):
            costs = [
                matching_costs(logits, embeddings @ features.flatten(2), inside, outside, self.loss_weights)
                for logits, embeddings in zip(queries.class_logits.float(), queries.embeddings.float(), strict=True)
            ]
        return match(torch.stack(costs), targets.present)

    def _matched_masks(self, queries: Queries, matches: Matches) -> Tensor:
        """Logits (masks, stages, h, w) of the matched queries, the only masks that need gradients."""
        stages = torch.arange(len(queries.embeddings), device=matches.images.device)
        matched = queries.embeddings[stages, matches.images[:, None], matches.queries]
        masks = []
        for pixels, embeddings in zip(queries.pixels, matched.split(matches.masks_per_image), strict=True):
            # The spare mask keeps every weight in the graph of an unlabelled image, as DDP requires.
            with_spare = F.pad(embeddings.flatten(0, 1), (0, 0, 0, 1))
            masks.append(self.pixel_decoder.masks(pixels, with_spare)[:-1])
        return torch.cat(masks).unflatten(0, (len(matched), len(stages)))


def _class_weight(loss_cls: Mapping[str, Any], default: list[float]) -> list[float]:
    if loss_cls.get("use_sigmoid") or type_name(loss_cls) not in ("", "CrossEntropyLoss"):
        raise InputError("MaskFormer's loss_cls is a softmax cross-entropy. Set only its class_weight and loss_weight.")
    weights = list(map(float, loss_cls.get("class_weight") or default))
    if len(weights) != len(default):
        raise InputError(f'class_weight needs {len(default)} numbers: one for each class, then one for "no object".')
    return weights


def _padded_tokens(image_sizes: Sequence[Size], padded_size: Size, coarsest: Tensor) -> Tensor | None:
    """(batch, h, w), true where a token of the coarsest map shows padding alone; None if none does."""
    tokens = torch.tensor(coarsest.shape[-2:])
    covered = (torch.tensor([tuple(size) for size in image_sizes]) * tokens / torch.tensor(padded_size)).ceil()
    if (covered >= tokens).all():
        return None
    rows, columns = (torch.arange(int(tokens[axis])) >= covered[:, axis, None] for axis in (0, 1))
    return (rows[:, :, None] | columns[:, None, :]).to(coarsest.device, non_blocking=True)
