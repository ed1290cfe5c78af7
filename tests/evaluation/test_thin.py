import numpy as np
import pytest
import torch

from mmseg_shm.errors import InputError
from mmseg_shm.evaluation.metric import SHMMetric
from mmseg_shm.layers import Layer, to_metainfo


def crack_scores(*photos, **options):
    """Each photo is its labels and the crack's lead over the background."""
    metric = SHMMetric(**{"thin_classes": ["crack"], **options})
    metric.dataset_meta = to_metainfo([Layer("damage", ["background", "crack"], [(0, 0, 0), (255, 0, 0)])], False)
    for truth, lead in photos:
        lead = torch.as_tensor(lead).float()
        maps = dict(
            gt_sem_seg=torch.as_tensor(truth)[None],
            pred_sem_seg=(lead > 0).long()[None],
            seg_logits=torch.stack([torch.zeros_like(lead), lead]),
        )
        metric.process({}, [{field: dict(data=values) for field, values in maps.items()}])
    return {key.removesuffix(".crack"): value / 100 for key, value in metric.compute_metrics(metric.results).items()}


def test_pixel_scores_by_hand():
    scores = crack_scores(([[1, 1, 0, 255]], [[2, -0.5, 1, 3]]), ([[1, 0, 0]], [[-1, -2, -3]]))
    assert (scores["precision"], scores["recall"], scores["F1"]) == pytest.approx((1 / 2, 1 / 3, 2 / 5))
    assert scores["best_F1"] == pytest.approx(6 / 7)  # Above -2 lie all three crack pixels, and one other.


def test_the_best_threshold_equals_a_search_through_all():
    rng = np.random.default_rng(0)
    truth = (rng.random((40, 50)) < 0.1).astype(int)
    lead = (2 * truth - 2 + rng.normal(size=truth.shape)).round(1) + 0.05
    best = max(2 * ((lead >= at) & truth).sum() / ((lead >= at).sum() + truth.sum()) for at in np.unique(lead))
    assert crack_scores((truth, lead))["best_F1"] == pytest.approx(best)


@pytest.mark.parametrize(("offset", "expected"), [(0, 34 / 60), (4, 30 / 60), (5, 0)])
def test_centre_lines_by_hand(offset, expected):
    """A line of 30 pixels lies along a true one of 50, and a line of 10 elsewhere is false."""
    truth, lead = np.zeros((40, 60), int), np.full((40, 60), -1)
    truth[10, :50] = lead[10 + offset, :30] = lead[30, :10] = 1
    assert crack_scores((truth, lead))["centre_line_IoU"] == pytest.approx(expected)
    recall, precision = expected * 60 / 50, 30 / 40 if expected else 0
    harmonic_mean = 2 * recall * precision / (recall + precision or 1)
    assert crack_scores((truth, lead))["centre_line_F1"] == pytest.approx(harmonic_mean)


def test_a_wide_prediction_has_the_same_centre_line():
    truth, lead = np.zeros((40, 60), int), np.full((40, 60), -1)
    truth[20, 5:55] = lead[17:24, 5:55] = 1
    scores = crack_scores((truth, lead))
    assert (scores["centre_line_IoU"], scores["IoU"]) == pytest.approx((1, 1 / 7))


def test_a_line_on_unlabelled_pixels_is_not_false():
    truth, lead = np.zeros((40, 60), int), np.full((40, 60), -1)
    truth[10, :50] = lead[10, :50] = lead[30, :50] = 1
    truth[25:] = 255
    assert crack_scores((truth, lead))["centre_line_IoU"] == 1


def test_a_thin_class_of_a_later_layer_is_scored_by_that_layer():
    metric, colours = SHMMetric(thin_classes=["crack"]), [(0, 0, 0), (255, 0, 0)]
    layers = [Layer("component", ["air", "slab"], colours), Layer("damage", ["background", "crack"], colours)]
    metric.dataset_meta, sample = to_metainfo(layers, False), {}
    for ending, labels in (("", [0, 1, 1]), ("_damage", [1, 0, 0])):
        truth = torch.tensor([[labels]])
        maps = dict(gt_sem_seg=truth, pred_sem_seg=truth, seg_logits=torch.cat([1 - truth, truth]))
        sample |= {field + ending: dict(data=values) for field, values in maps.items()}
    metric.process({}, [sample])
    assert metric.compute_metrics(metric.results)["damage.best_F1.crack"] == 100


def test_a_misspelt_class_is_named():
    with pytest.raises(InputError, match="crak"):
        crack_scores(([[1]], [[1]]), thin_classes=["crak"])
