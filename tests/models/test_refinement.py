import math

import pytest
import torch
from mmseg.registry import MODELS

from mmseg_shm.imaging.skeleton import thinned
from mmseg_shm.models.pixel_losses import CENTRE_LINE_WEIGHT, centre_line_loss, pixel_loss


def test_the_pixel_loss_by_hand_leaves_out_an_unlabelled_pixel():
    inside, outside = torch.tensor([[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [1, 0, 0]]]).float()[:, None, :, None]
    for unlabelled in (0.1, 0.9):
        crack = torch.tensor([0.2, 0.5, unlabelled])
        loss = pixel_loss(torch.stack([1 - crack, crack]).log()[None, :, None], inside, outside)
        dice = (1 - 2.6 / 3.3) + (1 - 2 / 2.7)
        assert loss.item() == pytest.approx(-(math.log(0.8) + math.log(0.5)) / 2 + dice / 2)


def test_a_missed_hairline_costs_as_much_as_a_missed_wide_crack():
    hairline, wide = torch.zeros(2, 1, 1, 30, 200)
    hairline[..., 5, :] = wide[..., 15:22, :] = 1
    both = hairline + wide
    lines = torch.tensor(thinned(both.bool().numpy()))
    assert centre_line_loss(both, lines) == 0
    assert centre_line_loss(wide, lines).item() == pytest.approx(0.5, abs=0.01)
    assert centre_line_loss(hairline, lines).item() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("offset", "missed"), [(0, 0.25), (2, 0.25), (3, 1)])
def test_a_line_that_runs_beside_the_drawn_one_need_not_be_wider(offset, missed):
    drawn, predicted = torch.zeros(2, 1, 1, 20, 30)
    drawn[..., 5, :], predicted[..., 5 + offset, :] = 1, 0.75
    assert centre_line_loss(predicted, drawn).item() == pytest.approx(missed)


@pytest.mark.parametrize(("thin_class", "missed"), [(4, 0.25), (3, 0.75), (1, 0)])
def test_the_head_counts_thin_classes_through_its_layers(tiny_model_config, make_batch, thin_class, missed):
    """Every pixel has the odds 1:1:1 in the first layer, where class 1 is absent, and 1:3 in the second."""
    config = tiny_model_config(num_classes=[("component", 3), ("damage", 2)])
    config["decode_head"].update(type="RefinedMaskFormerHead", thin_classes=[thin_class])
    model = MODELS.build(config)
    model.decode_head._refine = lambda photo, scores: (
        torch.tensor([1, 1, 1, 1, 3]).log()[:, None, None].expand_as(scores)
    )
    component, damage = torch.zeros(2, 64, 64, dtype=torch.long)
    damage[20] = 1
    losses = model(**model.data_preprocessor(make_batch([component], damage=[damage]), True), mode="loss")
    assert losses["decode.loss_centre_line"].item() == pytest.approx(CENTRE_LINE_WEIGHT * missed)
