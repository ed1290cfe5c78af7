"""What every model must do, whatever its head and tasks."""

import copy

import pytest
import torch
from mmengine.analysis import get_model_complexity_info
from mmengine.model import MMDistributedDataParallel
from mmengine.optim import build_optim_wrapper
from mmseg.registry import MODELS

BACKBONE = dict(type="SHMSwinTransformer", embed_dims=16, depths=[1, 2, 1, 1], num_heads=[1, 2, 4, 8], drop_path_rate=0)
MASKFORMER = dict(type="SHMMaskFormerHead", feat_channels=64, num_queries=8, num_decoder_layers=2, dropout=0.0)
TWO_LAYERS = [("component", 4), ("damage", 3)]
HEADS = {
    "maskformer": dict(MASKFORMER, num_classes=[("component", 4)]),
    "maskformer, two layers": dict(MASKFORMER, num_classes=TWO_LAYERS),
    "maskformer, refined": dict(MASKFORMER, type="RefinedMaskFormerHead", num_classes=TWO_LAYERS, thin_classes=[5]),
    "light": dict(type="LightHead", num_classes=TWO_LAYERS, thin_classes=[5], channels=[8, 8, 16, 16]),
    "mti-net": dict(type="MTINetHead", num_classes=[("component", 4)], depth=True),
    "mti-net, three tasks": dict(type="MTINetHead", num_classes=TWO_LAYERS, depth=True, channels=[8, 8, 16, 16]),
    "mti-net, no propagation": dict(type="MTINetHead", num_classes=TWO_LAYERS, propagation=False),
    "mti-net, no distillation": dict(type="MTINetHead", num_classes=TWO_LAYERS, distillation=False),
    "single component": dict(type="MTINetHead", num_classes=[("component", 4)], initial_predictions=False),
    "single depth": dict(type="MTINetHead", num_classes=[], depth=True, typical_depth=5, initial_predictions=False),
}
OPTIMISER = dict(type="OptimWrapper", constructor="SHMOptimWrapperConstructor", optimizer=dict(type="SGD", lr=0.01))


def build(name):
    levels = 3 if name == "light" else 4
    head = dict(HEADS[name], in_channels=[16, 32, 64, 128][:levels])
    backbone = dict(BACKBONE, depths=BACKBONE["depths"][:levels], out_indices=tuple(range(levels)))
    model = MODELS.build(dict(type="MultiTaskSegmentor", backbone=backbone, decode_head=head, _scope_="mmseg"))
    model.init_weights()
    return model


@pytest.fixture(params=HEADS)
def model(request):
    return build(request.param)


@pytest.fixture
def batch_for(make_batch, blocky_labels):
    """Two photos of different, odd sizes, with labels for each of the model's tasks but the ``missing`` ones."""

    def batch(model, missing=()):
        sizes, head = [(70, 101), (45, 67)], model.decode_head
        maps = {
            name: [blocky_labels([255] if name in missing else [*range(count), 255], *size) for size in sizes]
            for name, count in head.layers.items()
        }
        depth = [torch.rand(size) * (0 if "depth" in missing else 9) for size in sizes] if head.depth else ()
        return make_batch(maps.pop("component", ()), depth=depth, **maps)

    return batch


def backward(model, batch):
    model.zero_grad()
    loss = model.parse_losses(model(**model.data_preprocessor(batch, True), mode="loss"))[0]
    loss.backward()
    return loss


@pytest.mark.parametrize("size", [(1, 1), (75, 101)])
def test_predicts_every_task_at_the_photos_size(model, make_batch, size):
    with torch.no_grad():
        (sample,) = model.eval().test_step(make_batch(size=size))
    head = model.decode_head
    for index, (name, count) in enumerate(head.layers.items()):
        suffix = f"_{name}" if index else ""
        scores, classes = sample.get(f"seg_logits{suffix}").data, sample.get(f"pred_sem_seg{suffix}").data
        assert scores.shape == (count, *size)
        assert torch.equal(classes, scores.argmax(0, keepdim=True))
    assert ("pred_depth_map" in sample) == head.depth
    if head.depth:
        assert sample.pred_depth_map.data.shape == (1, *size)
        assert (sample.pred_depth_map.data > 0).all()


def test_tensor_mode_and_flop_counting(model):
    outputs = model.eval()(torch.randn(2, 3, 64, 96), mode="tensor")
    finest = outputs[-1] if isinstance(outputs, tuple) else outputs
    assert (len(finest), *finest.shape[2:]) == ((2, 64, 96) if hasattr(model.decode_head, "fine") else (2, 16, 24))
    assert get_model_complexity_info(model, (3, 64, 96), show_table=False, show_arch=False)["flops"] > 10**6


def test_every_parameter_gets_a_gradient(model, batch_for):
    assert backward(model, batch_for(model)).isfinite()
    assert [name for name, parameter in model.named_parameters() if parameter.grad is None] == []
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert model.backbone.patch_embed.projection.weight.grad.any()


@pytest.mark.parametrize("missing", ["component", "damage", "depth"])
def test_a_batch_may_lack_a_task(model, batch_for, missing):
    assert backward(model, batch_for(model, [missing])).isfinite()
    assert all(parameter.grad is not None and parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_batch_with_no_labels_teaches_nothing(model, batch_for):
    assert backward(model, batch_for(model, ["component", "damage", "depth"])) == 0
    assert all(parameter.grad is not None and not parameter.grad.any() for parameter in model.parameters())


@pytest.mark.parametrize("name", HEADS)
def test_saved_weights_give_the_same_prediction(name, make_batch, tmp_path):
    first, second = build(name).eval(), build(name).eval()
    torch.save(first.state_dict(), tmp_path / "weights.pth")
    second.load_state_dict(torch.load(tmp_path / "weights.pth"))
    with torch.no_grad():
        expected, actual = (model.test_step(make_batch(size=(40, 56)))[0] for model in (first, second))
    torch.testing.assert_close(actual.to_dict(), expected.to_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_half_precision_gives_the_loss_and_gradients_of_full_precision(model, batch_for, device):
    model, batch = model.to(device), batch_for(model)
    full = backward(model, copy.deepcopy(batch))
    expected = {name: parameter.grad.clone() for name, parameter in model.named_parameters()}
    model.zero_grad()
    with torch.autocast(device, torch.bfloat16):
        losses = model(**model.data_preprocessor(batch, True), mode="loss")
    assert {loss.dtype for loss in losses.values()} == {torch.float32}
    assert sum(losses.values()).item() == pytest.approx(full.item(), rel=0.05)
    sum(losses.values()).backward()
    largest = max(gradient.norm() for gradient in expected.values())
    for name, parameter in model.named_parameters():
        if expected[name].norm() > 1e-3 * largest:  # Before a norm, a bias has only rounding for a gradient.
            # A lost gradient is off by all of itself, and rounding by far less.
            assert (parameter.grad - expected[name]).norm() < 0.8 * expected[name].norm(), name


def train_as_rank(rank, store, batches):
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    for name, (labelled, unlabelled) in batches.items():
        model = MMDistributedDataParallel(module=build(name))
        before = torch.nn.utils.parameters_to_vector(model.parameters())
        optimiser = build_optim_wrapper(model, dict(OPTIMISER, _scope_="mmseg"))
        for step in range(3):  # DDP notices an unused parameter on the step after.
            model.train_step(copy.deepcopy(unlabelled if step == rank else labelled), optimiser)
        weights = [torch.empty_like(before) for _ in range(2)]
        torch.distributed.all_gather(weights, torch.nn.utils.parameters_to_vector(model.parameters()))
        assert torch.equal(*weights), name
        assert not torch.equal(weights[0], before), name


def test_two_ranks_stay_equal_when_one_has_no_labels(batch_for, tmp_path):
    everything = ["component", "damage", "depth"]
    batches = {name: (batch_for(model := build(name)), batch_for(model, everything)) for name in HEADS}
    torch.multiprocessing.start_processes(train_as_rank, (tmp_path / "store", batches), 2, start_method="fork")
