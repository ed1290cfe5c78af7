import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from mmseg_shm.errors import InputError
from mmseg_shm.models.maskformer.decode import MAX_SCORE_ERROR, class_scores, class_weights, needed_queries
from mmseg_shm.models.maskformer.losses import LossWeights, class_loss, mask_losses
from mmseg_shm.models.maskformer.matcher import match, matching_costs
from mmseg_shm.models.targets import Targets


def test_mask_losses_by_hand():
    # Four pixels at probability 1/2: one inside, two outside, one unlabelled.
    focal, dice = mask_losses(torch.zeros(1, 1, 1, 4), torch.tensor([[[[1.0, 0, 0, 0]], [[0, 1, 1, 0]]]]))
    assert focal.item() == pytest.approx((0.25 + 2 * 0.75) * 0.5**2 * math.log(2) / 3)
    assert dice.item() == pytest.approx(1 - (2 * 0.5 + 1) / (1.5 + 1 + 1))


def test_mask_loss_gradients_match_finite_differences():
    regions = F.one_hot(torch.randint(3, (2, 7, 9)), 3).permute(0, 3, 1, 2)[:, :2].double()
    assert torch.autograd.gradcheck(mask_losses, (torch.randn(2, 2, 3, 4).double().requires_grad_(), regions))


def test_logits_on_unlabelled_pixels_change_neither_loss_nor_matching():
    labels = torch.randint(3, (1, 1, 16, 16))
    labels[..., 8:] = 255
    targets = Targets(labels, [3])
    inside, outside = targets.all_masks_at((16, 16))
    regions = targets.regions(torch.zeros(3, dtype=torch.long), torch.arange(3))
    class_logits, logits = torch.randn(1, 5, 4), torch.randn(1, 5, 16, 16)
    results = []
    for value in (-10, 10):
        logits[..., 8:] = value
        costs = matching_costs(class_logits, logits.flatten(2), inside, outside, LossWeights())
        results.append((costs, *mask_losses(logits[0, :3, None], regions)))
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_an_unlabelled_photo_leaves_the_batchs_loss_unchanged(tiny_model, make_batch, blocky_labels):
    model, labels = tiny_model(), blocky_labels([0, 1, 2], 64, 64)
    alone, together = (
        model(**model.data_preprocessor(make_batch(batch), True), mode="loss")
        for batch in ([labels], [labels, torch.full((64, 64), 255)])
    )
    torch.testing.assert_close(together, alone)


def test_queries_do_not_attend_to_padding(tiny_model):
    head, metas = tiny_model().decode_head.eval(), [dict(img_shape=(64, 96), pad_shape=(128, 96))]
    class_logits = []
    head.cls_embed.register_forward_hook(lambda module, inputs, output: class_logits.append(output))
    feats = [torch.randn(1, 16 << level, 32 >> level, 24 >> level) for level in range(4)]
    for padding_value in (0, 50):
        feats[-1][:, :, 2:] = padding_value
        head.predict(feats, metas, None)
    torch.testing.assert_close(*class_logits)


def test_an_unmatched_query_may_answer_with_a_layer_that_has_no_labels():
    # Classes 0 and 1 are one layer, class 2 another, and "no object" is last.
    logits = torch.tensor([0.1, 0.2, 0.3, 0.4]).log().view(1, 1, 1, 4)
    unmatched, weights = torch.tensor([[[3]]]), torch.tensor([1, 1, 1, 0.1])
    assert class_loss(logits, unmatched, torch.tensor([[True, True, True]]), weights) == pytest.approx(-math.log(0.4))
    assert class_loss(logits, unmatched, torch.tensor([[True, True, False]]), weights) == pytest.approx(-math.log(0.7))


def test_targets_number_the_classes_of_all_layers():
    labels = torch.tensor([[[[0, 2, 255]], [[255, 255, 255]]], [[[1, 1, 1]], [[0, 1, 255]]]])
    targets = Targets(labels, [3, 2])
    assert targets.present.tolist() == [[True, False, True, False, False], [False, True, False, True, True]]
    assert targets.judged.tolist() == [[True] * 3 + [False] * 2, [True] * 5]
    assert targets.regions(torch.tensor([1]), torch.tensor([4])).tolist() == [[[[0, 1, 0]], [[1, 0, 0]]]]


def test_matching_is_optimal_not_greedy_and_survives_nan():
    costs = torch.tensor([[0.0, 9, 1], [1, 9, 5], [torch.nan, 9, torch.inf]]).view(1, 1, 3, 3)
    matches = match(costs, torch.tensor([[True, False, True]]))
    assert (matches.classes.tolist(), matches.queries.tolist()) == ([0, 2], [[1], [0]])


def test_confident_float16_masks_have_a_finite_loss(tiny_model, make_batch, blocky_labels):
    model = tiny_model()
    head, batch = model.decode_head, model.data_preprocessor(make_batch([blocky_labels([0, 1], 64, 64)]), True)
    with torch.no_grad():  # Every mask logit is +9, whose sigmoid rounds to 1 in float16.
        for layer, bias in ((head.pixel_decoder.mask_feature, 1.0), (head.mask_embed[-1], 9 / 64)):
            layer.weight.zero_()
            layer.bias.fill_(bias)
    full = model(**batch, mode="loss")
    with torch.autocast("cpu", torch.float16):
        half = model(**batch, mode="loss")
    torch.testing.assert_close(half, full, rtol=0.01, atol=0.01)


@given(st.tuples(*[st.integers(1, 12)] * 2), st.tuples(*[st.integers(1, 50)] * 2))
def test_decoding_equals_the_plain_formula(small, large):
    class_logits, masks = torch.randn(7, 4), 3 * torch.randn(7, *small)
    enlarged = F.interpolate(masks[None], large, mode="bilinear")[0].sigmoid()
    expected = torch.einsum("qc,qhw->chw", class_logits.softmax(1)[:, :-1], enlarged)
    torch.testing.assert_close(class_scores(class_weights(class_logits), masks, large), expected, atol=1e-4, rtol=1e-4)


@given(st.floats(0, 20))
def test_dropped_queries_could_not_move_any_score_past_the_bound(no_object_logit):
    logits = 3 * torch.randn(100, 4)
    logits[5:, -1] += no_object_logit
    weights = class_weights(logits)
    needed = needed_queries(weights)
    assert (weights.sum(1) - weights[:, needed].sum(1)).max() <= MAX_SCORE_ERROR + 1e-5
    assert no_object_logit < 19 or len(needed) < 20


def test_one_query_is_decoded_even_if_none_sees_anything():
    assert needed_queries(torch.tensor([[1e-6, 3e-6, 2e-6]])).tolist() == [1]


class LargestTensor(TorchDispatchMode):
    elements = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.elements = max(self.elements, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


def test_decoding_in_strips_never_holds_all_masks_at_full_size():
    class_logits, masks = torch.randn(100, 4), torch.randn(100, 64, 96)
    with torch.no_grad(), LargestTensor() as largest:
        scores = class_scores(class_weights(class_logits), masks, (256, 384))
    assert largest.elements < 100 * 256 * 384 / 8
    enlarged = F.interpolate(masks[None], (256, 384), mode="bilinear")[0].sigmoid()
    torch.testing.assert_close(scores, torch.einsum("qc,qhw->chw", class_logits.softmax(1)[:, :-1], enlarged))


def test_too_few_queries_are_refused(tiny_model):
    with pytest.raises(InputError, match="num_queries to 13 or more"):
        tiny_model(num_classes=13)
