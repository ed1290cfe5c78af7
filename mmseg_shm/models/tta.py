"""Test-time augmentation."""

from collections.abc import Iterable, Sequence

from mmengine.model import BaseTTAModel
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample

from mmseg_shm.models.segmentor import set_scores

MERGED = ("seg_logits", "pred_depth_map")


@MODELS.register_module()
class MeanScoreTTA(BaseTTAModel):
    """Averages the scores of all views in every layer, and their depth.

    mmseg's ``SegTTAModel`` takes a softmax first, which flattens MaskFormer's scores: they are not logits.
    """

    def test_step(self, data: dict) -> list[SegDataSample]:
        # One view at a time: twelve 1080p views with their scores would fill a gigabyte.
        views = (dict(zip(data, view, strict=True)) for view in zip(*data.values(), strict=True))
        return _mean(self.module.test_step(view) for view in views)

    def merge_preds(self, data_samples_list: Sequence[Sequence[SegDataSample]]) -> list[SegDataSample]:
        return _mean(zip(*data_samples_list, strict=True))


def _mean(views: Iterable[Sequence[SegDataSample]]) -> list[SegDataSample]:
    """Each view is the whole batch. The result keeps the first view's labels and metainfo."""
    remaining = iter(views)
    merged = list(next(remaining))
    sums = [
        {field: value.data.clone() for field, value in sample.items() if field.startswith(MERGED)} for sample in merged
    ]
    count = 1
    for view in remaining:
        count += 1
        for sample, totals in zip(view, sums, strict=True):
            for field, total in totals.items():
                total += getattr(sample, field).data
    for sample, totals in zip(merged, sums, strict=True):
        for field, total in totals.items():
            if field == "pred_depth_map":
                sample.pred_depth_map = PixelData(data=total / count)
            else:
                set_scores(sample, field, total / count)
    return merged
