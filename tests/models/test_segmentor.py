"""Padding, tiles, test-time augmentation and export."""

import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from mmengine.dataset import Compose, pseudo_collate
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample

from mmseg_shm.configs import load_config
from mmseg_shm.models.maskformer.head import Queries


@pytest.mark.parametrize("size_divisor", [32, 640])
def test_padding_does_not_move_a_line(tiny_model, make_batch, size_divisor):
    model = tiny_model(num_classes=2, data_preprocessor=dict(type="SHMDataPreProcessor", size_divisor=size_divisor))

    def bright_pixels_are_class_one(feats, padding):
        class_logits = torch.tensor([[9.0, 0, 0], [0, 9, 0]]).view(1, 1, 2, 3)
        return Queries(class_logits, torch.tensor([-9.0, 9.0]).view(1, 1, 2, 1), F.avg_pool2d(feats[0][:, :1], 4) - 0.1)

    model.extract_feat = lambda inputs: [inputs]
    model.decode_head._query = bright_pixels_are_class_one
    model.decode_head.pixel_decoder.masks = lambda pixels, embeddings: embeddings[:, :, None] * pixels
    batch = make_batch(size=(360, 640))
    batch["inputs"][0].zero_()[:, 100:104] = 255
    (sample,) = model.eval().test_step(batch)
    assert sample.pred_sem_seg.data[0].any(1).nonzero().flatten().tolist() == [100, 101, 102, 103]


def test_padding_is_unlabelled_in_every_layer_and_has_no_depth(tiny_model, make_batch):
    ones = [torch.ones(20, 30, dtype=torch.long)]
    batch = make_batch(ones, depth=[torch.full((20, 30), 7.0)], damage=ones)
    (sample,) = tiny_model().data_preprocessor(batch, True)["data_samples"]
    for field, inside, padding in (("gt_sem_seg", 1, 255), ("gt_sem_seg_damage", 1, 255), ("gt_depth_map", 7, 0)):
        expected = torch.full((1, 32, 32), padding)
        expected[:, :20, :30] = inside
        assert (sample.get(field).data == expected).all()


@given(st.tuples(*[st.integers(1, 200)] * 2), st.integers(32, 80), st.integers(0, 16))
def test_sliding_equals_the_whole_for_a_pixelwise_model(tiny_model_config, size, tile, overlap):
    test_cfg = dict(mode="slide", crop_size=(tile, tile), stride=(tile - overlap,) * 2)
    model, photo = MODELS.build(tiny_model_config(test_cfg=test_cfg)), torch.randn(2, 3, *size)
    model.encode_decode = lambda inputs, metas: inputs.square()
    torch.testing.assert_close(model.inference(photo, []), photo.square())


def test_views_merge_by_their_mean_scores_and_depth(tiny_model_config):
    views = []
    for scores, metres in (((1.0, 0.0), 2.0), ((1.0, 0.0), 3.0), ((0.0, 2.2), 7.0)):
        views.append(SegDataSample(pred_depth_map=PixelData(data=torch.full((1, 1, 1), metres))))
        views[-1].seg_logits = PixelData(data=torch.tensor(scores).view(2, 1, 1))
        views[-1].seg_logits_damage = PixelData(data=torch.tensor(scores[::-1]).view(2, 1, 1))
    (merged,) = MODELS.build(dict(type="MeanScoreTTA", module=tiny_model_config())).merge_preds([views])
    assert merged.seg_logits.data.flatten().tolist() == pytest.approx([2 / 3, 2.2 / 3])
    assert (merged.pred_sem_seg.data.item(), merged.pred_sem_seg_damage.data.item()) == (1, 0)
    assert merged.pred_depth_map.data.item() == 4


def test_flipped_and_zoomed_views_return_to_the_photos_pixels_and_distances(tiny_model_config):
    config = tiny_model_config()
    config["decode_head"] = dict(type="MTINetHead", in_channels=[16, 32, 64, 128], num_classes=2, depth=True)
    model = MODELS.build(dict(type="MeanScoreTTA", module=config))

    def oracle(inputs, metas):
        """Bright is class 1, and the distance follows from how wide the bright square looks."""
        bright = inputs[:, :1] > 0.5
        metres = torch.full_like(inputs[:, :1], 200 / bright.any(2).sum())
        return torch.cat([~bright, bright, metres], dim=1).float()

    model.module.inference = oracle
    photo = np.zeros((60, 100, 3), np.uint8)
    photo[10:30, 10:30] = 255
    pipeline = Compose(load_config("mti-net_hr18s_1xb22-200e_quakecity-544x960").tta_pipeline[1:])
    (sample,) = model.test_step(pseudo_collate([pipeline(dict(img=photo, ori_shape=(60, 100), seg_fields=[]))]))
    assert np.array_equal(sample.pred_sem_seg.data[0], photo[..., 0] > 0)
    torch.testing.assert_close(sample.pred_depth_map.data, torch.full((1, 60, 100), 10.0))


@pytest.mark.filterwarnings("ignore")  # The tracer warns of every size that it fixes.
def test_an_onnx_graph_is_right_at_its_own_size_and_refuses_others(tiny_model, tmp_path):
    model, photo, path = tiny_model().eval(), torch.randn(1, 3, 64, 96), str(tmp_path / "model.onnx")
    free_size = {"photo": {2: "height", 3: "width"}}
    torch.onnx.export(model, (photo,), path, input_names=["photo"], dynamic_axes=free_size, dynamo=False)
    session = onnxruntime.InferenceSession(path)
    for actual, expected in zip(session.run(None, {"photo": photo.numpy()}), model(photo), strict=True):
        torch.testing.assert_close(torch.from_numpy(actual), expected, atol=1e-4, rtol=1e-4)
    for size in ((100, 150), (96, 64)):
        with pytest.raises(Exception, match="Expand"):
            session.run(None, {"photo": np.zeros((1, 3, *size), np.float32)})


def test_a_neck_lies_between_backbone_and_head(tiny_model_config, make_batch, tmp_path):
    neck = dict(type="FPN", in_channels=[16, 32, 64, 128], out_channels=8, num_outs=4)
    config = tiny_model_config(neck=neck)
    config["decode_head"]["in_channels"] = [8] * 4
    first = MODELS.build(config)
    torch.save(first.state_dict(), tmp_path / "first.pth")
    second = MODELS.build(dict(config, pretrained=str(tmp_path / "first.pth")))
    second.init_weights()
    torch.testing.assert_close(second.neck.state_dict(), first.neck.state_dict())
    assert second.eval().test_step(make_batch(size=(40, 56)))[0].seg_logits.data.shape == (3, 40, 56)


def test_a_very_narrow_resnet_trains(tiny_model_config, make_batch, blocky_labels):
    """With their channels last, its strided 1x1 convolutions crash oneDNN."""
    config = tiny_model_config()
    config["backbone"] = dict(type="ResNet", depth=18, stem_channels=4, base_channels=4)
    config["decode_head"]["in_channels"] = [4, 8, 16, 32]
    model = MODELS.build(config).train()
    batch = model.data_preprocessor(make_batch([blocky_labels([0, 1], 256, 256)] * 4), True)
    assert model.extract_feat(batch["inputs"])[0].is_contiguous()
    model.parse_losses(model(**batch, mode="loss"))[0].backward()
    assert all(one.grad.isfinite().all() for one in model.backbone.parameters())
