import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
import transformers
from mmseg.registry import MODELS

from mmseg_shm.errors import InputError
from mmseg_shm.weights.loading import read_weights

HUB_SWIN = "microsoft/swin-tiny-patch4-window7-224"


def transformers_maskformer(folder, window):
    """The architecture of ``tiny_model``, with ADE20K's 150 classes and no weight left at a telling default."""
    stages = [f"stage{number}" for number in (1, 2, 3, 4)]
    backbone = transformers.SwinConfig(
        embed_dim=16, depths=[2, 2, 2, 2], num_heads=[1, 2, 4, 8], window_size=window, out_features=stages
    )
    decoder = transformers.DetrConfig(d_model=64, decoder_layers=2, decoder_ffn_dim=96, num_queries=150)
    config = transformers.MaskFormerConfig(
        backbone_config=backbone, decoder_config=decoder, fpn_feature_size=64, mask_feature_size=64, num_labels=150
    )
    model = transformers.MaskFormerForInstanceSegmentation(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return model


def ours(tiny_model_config, **options):
    config = tiny_model_config(**options)
    config["decode_head"]["num_queries"] = 150
    return MODELS.build(config).eval()


@pytest.mark.parametrize("window", [7, 12])
def test_a_converted_maskformer_gives_the_originals_logits(tiny_model_config, tmp_path, window):
    original = transformers_maskformer(tmp_path, window)
    converted = ours(tiny_model_config, num_classes=150, window_size=window)
    converted.load_state_dict(read_weights(str(tmp_path)), strict=True)
    for size in ((416, 448), (544, 960)):
        photos = torch.randn(1, 3, *size)
        with torch.no_grad():
            expected, (class_logits, mask_logits) = original(photos), converted(photos)
        torch.testing.assert_close(class_logits, expected.class_queries_logits, atol=1e-4, rtol=0)
        torch.testing.assert_close(mask_logits, expected.masks_queries_logits, atol=1e-4, rtol=0)


@pytest.mark.parametrize("converted_first", [False, True])
def test_starting_weights_fill_all_but_the_classifier(tiny_model_config, run_cli, tmp_path, converted_first):
    transformers_maskformer(tmp_path / "original", 7)
    source = tmp_path / "original"
    if converted_first:
        run_cli("convert-weights", source, source := tmp_path / "converted.pth")
        assert not any("cls_embed" in key for key in torch.load(source)["state_dict"])
    model = ours(tiny_model_config, num_classes=8, pretrained=str(source))
    model.init_weights()
    expected = read_weights(str(tmp_path / "original"))
    differing = {key for key, tensor in model.state_dict().items() if not torch.equal(tensor, expected[key])}
    assert differing == {"decode_head.cls_embed.weight", "decode_head.cls_embed.bias"}


def test_a_refined_head_starts_from_a_plain_maskformer(tiny_model_config, tmp_path):
    transformers_maskformer(tmp_path, 7)
    config = tiny_model_config(pretrained=str(tmp_path))
    config["decode_head"].update(type="RefinedMaskFormerHead", num_queries=150)
    model = MODELS.build(config)
    model.init_weights()
    assert torch.equal(
        model.decode_head.query_embed.weight, read_weights(str(tmp_path))["decode_head.query_embed.weight"]
    )


@pytest.mark.parametrize("name", [HUB_SWIN, "timm/swin_tiny_patch4_window7_224.ms_in1k"])
def test_imagenet_swin_by_name_gives_transformers_features(name):
    try:
        reference = transformers.SwinModel.from_pretrained(HUB_SWIN).eval()
    except OSError:
        pytest.skip("Hugging Face cannot be reached")
    backbone = MODELS.build(dict(type="SHMSwinTransformer", init_cfg=dict(type="Pretrained", checkpoint=name)))
    backbone.init_weights()
    backbone.eval()
    photos = torch.randn(1, 3, 448, 448)
    with torch.no_grad():
        actual, expected = backbone(photos)[-1].flatten(2).mT, reference(photos).last_hidden_state
    torch.testing.assert_close(actual, expected, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(embed_dims=32), "would stay unfilled, such as patch_embed"),
        (dict(window_size=12), "would stay unfilled, such as .*relative_position_bias_table"),
        (dict(depths=[2, 2, 1, 2]), "would stay unfilled, such as stages.2.blocks.1"),
        (dict(depths=[2, 2, 4, 2]), "has no place for"),
    ],
)
def test_weights_of_another_architecture_are_refused(tiny_model, tiny_model_config, tmp_path, change, message):
    torch.save(MODELS.build(tiny_model_config()["backbone"] | change).state_dict(), tmp_path / "other.pth")
    with pytest.raises(InputError, match=f"other.pth does not fit this backbone: .*{message}"):
        tiny_model(pretrained=str(tmp_path / "other.pth")).init_weights()


def test_missing_and_damaged_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"no weights at weights/absent\.pth"):
        read_weights("weights/absent.pth")
    (tmp_path / "cut.safetensors").write_bytes(b"half a file")
    with pytest.raises(InputError, match=r"cut\.safetensors is not a whole"):
        read_weights(str(tmp_path / "cut.safetensors"))


def test_a_url_is_fetched_once_and_a_dead_one_is_explained(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "cache"))
    saved = tiny_model().state_dict()
    torch.save({"state_dict": saved}, tmp_path / "weights.pth")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        read_weights(f"{url}/weights.pth")
        with pytest.raises(InputError, match=r"Could not download .*absent\.pth.*set model\.pretrained"):
            read_weights(f"{url}/absent.pth")
        server.shutdown()
    torch.testing.assert_close(read_weights(f"{url}/weights.pth"), dict(saved))
