import math

import numpy as np
import pytest
import torch
from mmseg.evaluation import IoUMetric

from mmseg_shm.datasets import quakecity_format, tokaido_format
from mmseg_shm.errors import InputError
from mmseg_shm.evaluation.confusion import confusion_matrix, layer_scores
from mmseg_shm.evaluation.depth import depth_scores, depth_sums
from mmseg_shm.evaluation.metric import SHMMetric
from mmseg_shm.evaluation.tables import layer_table
from mmseg_shm.layers import to_metainfo

COMPONENT, DAMAGE = tokaido_format.LAYERS.values()


def scores_of(truth, prediction, layer=DAMAGE):
    confusion = confusion_matrix(torch.tensor(truth), torch.tensor(prediction), len(layer.classes))
    return layer_scores(confusion, layer, with_edges=True)


def test_scores_by_hand():
    scores = scores_of([0, 0, 0, 1, 1, 2, 255, 255], [0, 0, 1, 1, 2, 2, 1, 1])
    expected = {
        "IoU.non_damage": 2 / 3,
        "IoU.concrete_damage": 1 / 3,
        "IoU.exposed_rebar": 1 / 2,
        "Acc.concrete_damage": 1 / 2,
        "aAcc": 4 / 6,
        "mAcc": (2 / 3 + 1 / 2 + 1) / 3,
        "mIoU": 1 / 2,
        "mIoU.paper": 1 / 2,
        "mIoU.competition": 5 / 12,
        "IoU_with_edges.concrete_damage": 1 / 5,
        "mIoU_with_edges.competition": (1 / 5 + 1 / 2) / 2,
    }
    assert {key: scores[key] / 100 for key in expected} == pytest.approx(expected)


def test_named_means_follow_the_papers_and_the_competitions():
    assert list(COMPONENT.means["paper"]) == list(COMPONENT.classes[:-1])
    assert " ".join(COMPONENT.means["competition"]) == "slab beam column non_structural rail sleeper"
    component, crack, *_, state = quakecity_format.LAYERS.values()
    assert (len(component.means["paper"]), len(component.means["competition"])) == (8, 7)
    assert (crack.means["competition"], len(state.means["competition"])) == (("crack",), 4)


def test_counts_stay_exact_on_20_megapixels():
    truth = torch.zeros(20_000_000, dtype=torch.uint8)
    prediction = truth.clone()
    prediction[:2_000_001] = 1
    assert confusion_matrix(truth, prediction, 2).tolist() == [[17_999_999, 2_000_001], [0, 0], [0, 0]]


def test_a_class_that_never_occurs_keeps_its_key_and_is_named():
    scores = scores_of([0, 1], [0, 1])
    assert math.isnan(scores["IoU.exposed_rebar"])
    assert layer_table(scores, DAMAGE).endswith("left out of the means: exposed_rebar")


def evaluate(metric, metainfo, samples):
    metric.dataset_meta = metainfo
    metric.process(None, [{"img_path": "photo.png", **{k: {"data": v} for k, v in s.items()}} for s in samples])
    return metric.evaluate(len(samples))


def test_one_layer_scores_as_in_mmseg(blocky_labels):
    samples = [
        {
            "gt_sem_seg": blocky_labels([*range(8), 255], 60, 80)[None],
            "pred_sem_seg": blocky_labels([*range(8)], 60, 80)[None],
        }
        for _ in range(3)
    ]
    stock, ours = (evaluate(metric, to_metainfo([COMPONENT], False), samples) for metric in (IoUMetric(), SHMMetric()))
    assert {key: ours[key] for key in stock} == pytest.approx(stock, abs=0.006)


def test_a_photo_without_a_layer_does_not_count_in_it():
    zeros, ones, blank = (torch.full((1, 2, 2), value) for value in (0, 1, 255))
    predicted = {"pred_sem_seg": zeros, "pred_sem_seg_damage": ones}
    samples = [
        {"gt_sem_seg": zeros, "gt_sem_seg_damage": blank, **predicted},
        {"gt_sem_seg": blank, "gt_sem_seg_damage": ones, **predicted},
    ]
    scores = evaluate(SHMMetric(with_edges=True), to_metainfo([COMPONENT, DAMAGE], False), samples)
    assert scores["IoU_with_edges.non_bridge"] == scores["damage.IoU_with_edges.concrete_damage"] == 100


def test_a_label_that_is_no_class_is_refused():
    sample = {"gt_sem_seg": torch.full((1, 1, 1), 3), "pred_sem_seg": torch.zeros(1, 1, 1).long()}
    with pytest.raises(InputError, match=r"photo\.png: it holds labels beyond the 3 classes"):
        evaluate(SHMMetric(), to_metainfo([DAMAGE], False), [sample])


def test_depth_is_scored_pooled_and_per_image_without_unmeasured_photos():
    truth = torch.full((4,), 4.0)
    scores = depth_scores([depth_sums(truth, truth), depth_sums(truth, truth + 2), depth_sums(0 * truth, truth)])
    assert scores == pytest.approx(
        dict(RMSE=np.sqrt(2), RMSE_per_image=1, AbsRel=0.25, AbsRel_per_image=0.25, d1=0.5, d1_per_image=0.5)
    )


def test_a_negative_depth_is_wrong():
    assert depth_scores([depth_sums(torch.tensor([4.0, 4.0]), torch.tensor([-4.0, 4.9]))])["d1"] == 0.5
