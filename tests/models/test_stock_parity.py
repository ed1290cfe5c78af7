"""With the same weights, our MaskFormer-Swin and mmseg's give the same answers."""

import copy
from pathlib import Path

import mmseg
import pytest
import torch
from mmengine import Config
from mmseg.registry import MODELS

from mmseg_shm.models.dense import OneDNNLinear
from mmseg_shm.models.maskformer.pixel_decoder import InPlaceGroupNorm
from mmseg_shm.models.winograd import WinogradConv2d

STOCK_CONFIG = "maskformer/maskformer_swin-t_upernet_8xb2-160k_ade20k-512x512.py"
CLASSES = 5


def stock_config():
    model = Config.fromfile(Path(mmseg.__file__).parent / ".mim/configs" / STOCK_CONFIG).model
    model.backbone.update(init_cfg=None, drop_path_rate=0.0)
    model.data_preprocessor.update(size=None, size_divisor=32, test_cfg=dict(size_divisor=32))
    model.decode_head.num_classes = CLASSES
    model.decode_head.loss_cls.class_weight = [1.0] * CLASSES + [0.1]
    layer = model.decode_head.transformer_decoder.layer_cfg
    layer.ffn_cfg.ffn_drop = 0.0
    for attention in (layer.self_attn_cfg, layer.cross_attn_cfg):
        attention.update(attn_drop=0.0, proj_drop=0.0)
    return model


@pytest.fixture(scope="module")
def models():
    """Stock and ours, both the paper's full Swin-T model."""
    torch.manual_seed(0)
    stock = MODELS.build(stock_config() | {"_scope_": "mmseg"})
    stock.init_weights()
    with torch.no_grad():
        # Fresh queries all say nearly the same, which would leave the matching to rounding errors.
        stock.decode_head.query_embed.weight.mul_(5)
        stock.decode_head.cls_embed.weight.mul_(5)
        for name, parameter in stock.named_parameters():
            if name.endswith(("bias", "bias_table")):
                parameter.normal_(std=0.1)
    head = dict(type="SHMMaskFormerHead", in_channels=[96, 192, 384, 768], num_classes=CLASSES, dropout=0.0)
    backbone = dict(type="SHMSwinTransformer", drop_path_rate=0.0)
    ours = MODELS.build(dict(type="MultiTaskSegmentor", backbone=backbone, decode_head=head, _scope_="mmseg"))
    ours.load_state_dict(stock.state_dict(), strict=True)
    return stock, ours


def losses_and_gradients(model, batch):
    model.train().zero_grad()
    losses = model(**model.data_preprocessor(batch, True), mode="loss")
    model.parse_losses(losses)[0].backward()
    return losses, {name: parameter.grad for name, parameter in model.named_parameters()}


def test_loss_and_gradients_equal_stock(models, make_batch, blocky_labels, monkeypatch):
    """Gradients are compared in float64. In float32, a ReLU's input of 1e-7 takes the sign that rounding gives it."""
    labels = [blocky_labels([0, 1, 4], 96, 128), blocky_labels([2, 3], 96, 128)]
    stock, ours = (losses_and_gradients(model, make_batch(labels))[0] for model in models)
    assert ours.keys() == stock.keys()
    for name, expected in stock.items():
        assert ours[name].item() == pytest.approx(expected.item(), abs=1e-4), name

    monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double)  # Both losses cast their inputs.
    stock, ours = (losses_and_gradients(copy.deepcopy(model).double(), make_batch(labels))[1] for model in models)
    for name, expected in stock.items():
        assert ours[name].dtype == torch.float64
        assert (ours[name] - expected).abs().max() <= 1e-6 * max(1, expected.abs().max()), name


@pytest.mark.parametrize("widths", [(24, 96), (96, 24)])
def test_the_float32_linear_layer_has_torchs_gradients(widths, monkeypatch):
    monkeypatch.setattr("mmseg_shm.models.dense.IS_FASTER", True)
    stock, ours, inputs = torch.nn.Linear(*widths), OneDNNLinear(*widths), torch.randn(2, 50, widths[0])
    ours.load_state_dict(stock.state_dict())
    expected, actual = (
        torch.autograd.grad(layer(inputs.requires_grad_()).sin().sum(), [inputs, *layer.parameters()])
        for layer in (stock, ours)
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("size", [(1, 1), (8, 12), (13, 22), (35, 6)])
def test_winograds_convolution_has_torchs_values_and_gradients(size, monkeypatch):
    for name, value in dict(IS_FASTER=True, LEAST_CHANNELS=1, LEAST_PIXELS=1, TILES_AT_ONCE=6).items():
        monkeypatch.setattr(f"mmseg_shm.models.winograd.{name}", value)
    stock, ours = (kind(5, 7, 3, padding=1) for kind in (torch.nn.Conv2d, WinogradConv2d))
    ours.load_state_dict(stock.state_dict())
    inputs = torch.randn(2, 5, *size, requires_grad=True)
    assert type(ours(inputs).grad_fn) is not type(stock(inputs).grad_fn)
    expected, actual = (
        (layer(inputs), *torch.autograd.grad(layer(inputs).sin().sum(), [inputs, *layer.parameters()]))
        for layer in (stock, ours)
    )
    torch.testing.assert_close(actual, expected, atol=5e-4, rtol=1e-4)


def test_the_group_norm_that_works_in_place_has_torchs_values(monkeypatch):
    monkeypatch.setattr("mmseg_shm.models.chunks.CPU_CHUNK_ELEMENTS", 500)
    norm, inputs = InPlaceGroupNorm(4, 12), 50 + torch.randn(2, 12, 9, 7) + torch.randn(2, 12, 1, 1)
    with torch.no_grad():
        expected = torch.nn.functional.group_norm(inputs.double(), 4, norm.weight.normal_().double()) + 1
        norm.bias.fill_(1)
        torch.testing.assert_close(norm(inputs), expected.float(), atol=1e-4, rtol=0)


def test_predicted_pixels_equal_stock(models, make_batch):
    models = copy.deepcopy(models)
    with torch.no_grad():
        # Centre the queries' answers, so that the classes compete for every pixel as in a trained model.
        head = models[1].eval().decode_head
        feats = models[1].extract_feat(models[1].data_preprocessor(make_batch(size=(224, 352)))["inputs"])
        queries = head._query(feats, None)
        for _ in range(20):
            head.cls_embed.bias -= head._query(feats, None).class_logits[-1, 0].softmax(1).mean(0).log()
        head.pixel_decoder.mask_feature.bias -= head.pixel_decoder.mask_feature(queries.pixels).mean((0, 2, 3))
        head.mask_embed[-1].bias -= queries.embeddings[-1, 0].mean(0)
        models[0].load_state_dict(models[1].state_dict())
        stock, ours = (model.eval().test_step(make_batch(size=(224, 352)))[0] for model in models)
    assert len(stock.pred_sem_seg.data.unique()) > 2
    assert (ours.pred_sem_seg.data == stock.pred_sem_seg.data).float().mean() >= 0.999
    torch.testing.assert_close(ours.seg_logits.data, stock.seg_logits.data, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("test_cfg", [dict(mode="whole"), dict(mode="slide", crop_size=(64, 64), stride=(48, 48))])
def test_head_serves_mmsegs_own_segmentor_at_odd_sizes(models, make_batch, test_cfg):
    config = stock_config()
    config.data_preprocessor.test_cfg = None
    config.test_cfg = test_cfg
    stock = MODELS.build(config).eval()
    config.decode_head = dict(type="SHMMaskFormerHead", in_channels=[96, 192, 384, 768], num_classes=CLASSES)
    ours = MODELS.build(config).eval()
    scores = []
    for model in (stock, ours):
        model.load_state_dict(models[0].state_dict())
        with torch.no_grad():
            scores.append(model.test_step(make_batch(size=(75, 101)))[0].seg_logits.data)
    torch.testing.assert_close(scores[1], scores[0], atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("window", [7, 12])
@pytest.mark.parametrize("size", [(32, 32), (100, 150), (392, 700)])
@pytest.mark.parametrize("training", [False, True])
def test_swin_equals_stock(window, size, training):
    options = dict(embed_dims=16, depths=[2, 2, 2, 2], num_heads=[1, 2, 4, 8], window_size=window, with_cp=training)
    stock, ours = (MODELS.build(dict(type=name, **options)) for name in ("SwinTransformer", "SHMSwinTransformer"))
    for name, parameter in stock.named_parameters():
        if name.endswith("bias_table"):
            torch.nn.init.normal_(parameter)
    ours.load_state_dict(stock.state_dict())
    photos, outputs = torch.randn(2, 3, *size), []
    for model in (stock, ours):
        model.train(training)
        torch.manual_seed(1)
        with torch.no_grad():
            outputs.append(model(photos))
    torch.testing.assert_close(outputs[1], outputs[0], atol=1e-4, rtol=1e-4)
