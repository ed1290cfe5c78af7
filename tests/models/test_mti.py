import math

import pytest
import torch
from mmengine.model import revert_sync_batchnorm
from mmseg.registry import MODELS
from torch.utils.flop_counter import FlopCounterMode

from mmseg_shm.configs import load_config
from mmseg_shm.errors import InputError
from mmseg_shm.models.mti.blocks import Distillation, FeaturePropagation
from mmseg_shm.models.mti.head import MTINetHead
from mmseg_shm.models.mti.losses import depth_loss, label_loss


def test_the_papers_model_has_the_size_that_its_description_adds_up_to():
    model = revert_sync_batchnorm(MODELS.build(load_config("mti-net_hr18s_1xb22-200e_quakecity-544x960").model))
    assert sum(parameter.numel() for parameter in model.parameters()) == 8_560_739
    assert sum(parameter.numel() for parameter in model.backbone.parameters()) == 3_860_720
    with FlopCounterMode(display=False) as counter:
        model.eval().to("meta")(torch.empty(1, 3, 544, 960, device="meta"))
    assert counter.get_total_flops() / 2e9 == pytest.approx(28.8, abs=0.05)


def test_propagation_weighs_each_channel_across_tasks():
    module, weighted = FeaturePropagation(tasks=3, channels=4, norm_cfg=dict(type="BN")), []
    module.share.register_forward_pre_hook(lambda _, inputs: weighted.append(inputs[0]))
    module([torch.ones(2, 4, 5, 5)] * 3)
    torch.testing.assert_close(sum(weighted[0].chunk(3, dim=1)), torch.ones(2, 4, 5, 5))


def test_distillation_by_hand():
    module = Distillation(tasks=3, channels=1)
    with torch.no_grad():
        for sender in module.senders:  # Messages of 1 and 10 times the feature, each behind a gate of 1/2.
            sender.weight.zero_()
            sender.weight[:2, 0, 1, 1] = torch.tensor([1.0, 10.0])
    outputs = module([torch.full((1, 1, 1, 1), value) for value in (2.0, 4.0, 8.0)])
    assert [output.item() for output in outputs] == [2 + 2 + 4, 4 + 1 + 40, 8 + 10 + 20]


def test_losses_count_valid_pixels_alone():
    logits = torch.tensor([[1.0, 9.0], [3.0, 1.0]]).log().view(1, 2, 1, 2)
    assert label_loss(logits, torch.tensor([[[1, 255]]])).item() == pytest.approx(-math.log(0.75))
    assert depth_loss(torch.tensor([[[[5.0, 5.0, 5.0]]]]), torch.tensor([[[2.0, 0.0, 6.0]]])).item() == 2


def test_every_task_has_a_loss_at_every_scale(make_batch, blocky_labels):
    head = MTINetHead([8] * 4, [("component", 3)], depth=True)
    samples = make_batch([blocky_labels([0, 1], 64, 64)], depth=[torch.ones(64, 64)])["data_samples"]
    losses = head.loss([torch.randn(1, 8, 16 >> level, 16 >> level) for level in range(4)], samples)
    scales = ("", "s4.", "s8.", "s16.", "s32.")
    assert set(losses) == {f"{scale}loss_{task}" for scale in scales for task in ("component", "depth")}


def test_a_misspelt_loss_weight_is_refused():
    with pytest.raises(InputError, match="names dept, but the tasks are label, depth"):
        MTINetHead([8] * 4, 3, depth=True, loss_weights=dict(dept=2))
