"""The contenders that predict and train. Each function returns the work to time, which returns its answer."""

from argparse import Namespace
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import mmseg
import numpy as np
import torch
from mmengine import Config
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from random_weights import with_varied_answers

from mmseg_shm.configs import load_config
from mmseg_shm.datasets.quakecity_format import LAYERS as QUAKECITY
from mmseg_shm.datasets.tokaido_format import LAYERS
from mmseg_shm.inference.export import export_onnx
from mmseg_shm.inference.opening import open_model
from mmseg_shm.layers import to_metainfo
from mmseg_shm.synthetic.render import render
from mmseg_shm.synthetic.tokaido import viaduct_scene, viaduct_shot
from mmseg_shm.weights.loading import read_weights

Work = Callable[[], Any]
STOCK = Path(mmseg.__file__).parent / ".mim/configs"
MTI_NET = "mti-net_hr18s_1xb22-200e_quakecity-544x960"
COMPONENTS, DAMAGES = 8, 3
PADDING = dict(size=None, size_divisor=32, test_cfg=dict(size_divisor=32))


def prepare(case: str, settings: Namespace) -> None:
    """Saves one set of weights in each contender's format, and the photo for those that import no torch."""
    checkpoint, width = settings.folder / "ours.pth", settings.width
    if case == "mti-net":
        checkpoint, width, config = settings.folder / "mti-net.pth", width // 2, load_config(MTI_NET)
        _save(checkpoint, config, _build(config.model).state_dict(), to_metainfo([QUAKECITY["component"]], True))
    elif not checkpoint.exists():
        if not settings.checkpoint:
            _random_transformers(settings).save_pretrained(settings.folder / "transformers")
        weights = read_weights(str(settings.checkpoint or settings.folder / "transformers"))
        _save(checkpoint, _our_config(settings), weights, to_metainfo([LAYERS["component"]], False))
    if case in ("predict", "mti-net"):
        np.save(settings.folder / "photo.npy", _batch(width)()["inputs"][0].permute(1, 2, 0).contiguous())
        if "ours, ONNX" not in settings.without:
            export_onnx(open_model(checkpoint, "cpu"), settings.folder / "exported.onnx")


def _save(path: Path, config: Config, weights: dict, metainfo: dict) -> None:
    torch.save(dict(state_dict=weights, meta=dict(cfg=config.pretty_text, dataset_meta=metainfo)), path)


def predict(contender: str, settings: Namespace) -> Work:
    """Ours are in ``inspect_case``."""
    batch = _batch(settings.width)
    if contender == "transformers":
        return _transformers_prediction(settings, batch)
    return _prediction([_maskformer(contender, settings)], batch, settings.half)


def both_layers(contender: str, settings: Namespace) -> Work:
    classes: list[Any] = (
        [COMPONENTS, DAMAGES] if contender == "stock" else [[("component", COMPONENTS), ("damage", DAMAGES)]]
    )
    work = _prediction(
        [_maskformer(contender, settings, one) for one in classes], _batch(settings.width), settings.half
    )
    return _without_answer(work)


def mti_net(contender: str, settings: Namespace) -> Work:
    configs = [load_config(MTI_NET).model]
    if contender == "stock":
        configs = [Config.fromfile(STOCK / "hrnet/fcn_hr18s_4xb2-40k_cityscapes-512x1024.py").model for _ in range(2)]
        for config, outputs in zip(configs, (COMPONENTS, 1), strict=True):
            config.update(pretrained=None, data_preprocessor=dict(config.data_preprocessor, **PADDING))
            config.decode_head.update(num_classes=max(2, outputs), out_channels=outputs, threshold=0.5)
    work = _prediction(list(map(_build, configs)), _batch(settings.width // 2), settings.half)
    return _without_answer(work)


def train(contender: str, settings: Namespace) -> Work:
    """The answer is the loss, so nothing is dropped out at random."""
    batch = _batch(settings.width // 2, count=2, labelled=True)
    model, loss_of = _maskformer("ours" if contender == "ours" else "stock", settings).train(), _mmseg_loss
    preprocessor, optimising = model.data_preprocessor, _stock_config(settings, COMPONENTS).optim_wrapper
    if contender == "transformers":
        model, loss_of, optimising.paramwise_cfg = _transformers(settings).train(), _transformers_loss, None
    optimiser = build_optim_wrapper(model, _our_config(settings).optim_wrapper if contender == "ours" else optimising)

    def step() -> float | None:
        with _precision(settings.half):
            loss = loss_of(model, preprocessor(batch(), True))
        optimiser.update_params(loss)
        value = loss.item()
        return None if contender == "transformers" else value  # Its class loss and matching are weighted otherwise.

    return step


def _our_config(settings: Namespace) -> Config:
    name = f"maskformer_swin-{settings.swin}_8xb2-160k_tokaido-component-540x960"
    return load_config(name, {"model.backbone.drop_path_rate": 0.0, "model.decode_head.dropout": 0.0})


def stock_maskformer(classes: int) -> Config:
    config = Config.fromfile(STOCK / "maskformer/maskformer_swin-t_upernet_8xb2-160k_ade20k-512x512.py")
    config.model.decode_head.num_classes = classes
    config.model.decode_head.loss_cls.class_weight = [1.0] * classes + [0.1]
    return config


def _stock_config(settings: Namespace, classes: int) -> Config:
    config = stock_maskformer(classes)
    ours, head = _our_config(settings).model, config.model.decode_head
    config.model.backbone.update(ours.backbone, type="SwinTransformer", init_cfg=None)
    config.model.data_preprocessor.update(PADDING)
    head.in_channels = ours.decode_head.in_channels
    layer = head.transformer_decoder.layer_cfg
    layer.ffn_cfg.ffn_drop = 0.0
    for attention in (layer.self_attn_cfg, layer.cross_attn_cfg):
        attention.update(attn_drop=0.0, proj_drop=0.0)
    return config


def _maskformer(contender: str, settings: Namespace, classes: Any = COMPONENTS) -> Any:
    config = (_stock_config(settings, classes) if contender == "stock" else _our_config(settings)).model
    config.decode_head.num_classes = classes
    model, weights = _build(config), read_weights(str(settings.folder / "ours.pth"))
    fitting = {key: tensor for key, tensor in weights.items() if classes == COMPONENTS or "cls_embed" not in key}
    model.load_state_dict({**model.state_dict(), **fitting})
    if contender == "stock" and get_device() == "cuda":
        _focal_loss_without_compiled_op()
    return model


def _focal_loss_without_compiled_op() -> None:
    import mmcv._ext
    from mmdet.models.losses import focal_loss

    def in_python(logits: torch.Tensor, target: torch.Tensor, *args: Any, **options: Any) -> torch.Tensor:
        return focal_loss.py_sigmoid_focal_loss(logits, (target == 0)[:, None], *args, **options)

    if mmcv._ext.__file__.endswith(".py"):
        print("mmcv has no compiled ops here, so stock's focal loss runs in Python.")
        focal_loss.sigmoid_focal_loss = in_python


def _build(config: dict) -> Any:
    torch.manual_seed(0)
    return revert_sync_batchnorm(MODELS.build({**config, "_scope_": "mmseg"})).to(get_device()).eval()


def _precision(half: bool) -> torch.autocast:
    return torch.autocast(get_device(), torch.bfloat16, enabled=half)


def _batch(width: int, count: int = 1, labelled: bool = False) -> Callable[[], dict]:
    """Rendered viaducts, extended to a size that needs no padding. Stock trains on padding, and is shifted by it."""
    shots = (viaduct_shot(0, 1000, 2 + number, width)[0] for number in range(count))
    frames = [render(viaduct_scene(0, 1000)[1], camera) for camera in shots]
    extra = ((0, -len(frames[0].photo) % 32), (0, -width % 32))
    photos = [np.pad(one.photo[..., ::-1], (*extra, (0, 0)), "edge") for one in frames]
    labels = [np.pad(one.labels - 1, extra, "edge") for one in frames]

    def batch() -> dict:
        samples = [SegDataSample(metainfo=dict(ori_shape=one.shape, img_shape=one.shape)) for one in labels]
        for sample, one in zip(samples, labels if labelled else (), strict=False):
            sample.gt_sem_seg = PixelData(data=torch.from_numpy(one)[None].long())
        return dict(
            inputs=[torch.from_numpy(one).permute(2, 0, 1).contiguous() for one in photos], data_samples=samples
        )

    return batch


def _prediction(models: list[Any], batch: Callable[[], dict], half: bool) -> Work:
    @torch.no_grad()
    def work() -> np.ndarray:
        with _precision(half):
            answers = [model.test_step(batch())[0].pred_sem_seg.data[0].byte().cpu().numpy() for model in models]
        return answers[0]

    return work


def _without_answer(work: Work) -> Work:
    """For contenders whose weights differ."""

    def quiet() -> None:
        work()

    return quiet


def _mmseg_loss(model: Any, batch: dict) -> torch.Tensor:
    return model.parse_losses(model(**batch, mode="loss"))[0]


def _random_transformers(settings: Namespace) -> Any:
    transformers: Any = import_module("transformers")  # Its configs take settings that their types do not list.

    swin, stages = _our_config(settings).model.backbone, [f"stage{number}" for number in (1, 2, 3, 4)]
    sizes = dict(embed_dim=swin.embed_dims, depths=swin.depths, num_heads=swin.num_heads, window_size=swin.window_size)
    config = transformers.MaskFormerConfig(
        backbone_config=transformers.SwinConfig(**sizes, drop_path_rate=0.0, out_features=stages),
        decoder_config=transformers.DetrConfig(dropout=0.0),
        num_labels=COMPONENTS,
        use_auxiliary_loss=True,
    )
    torch.manual_seed(0)
    inputs = _build(_stock_config(settings, 1).model.data_preprocessor)(_batch(settings.width)())["inputs"].cpu()
    return with_varied_answers(transformers.MaskFormerForInstanceSegmentation(config).eval(), inputs)


def _transformers(settings: Namespace) -> Any:
    from transformers import MaskFormerForInstanceSegmentation

    return MaskFormerForInstanceSegmentation.from_pretrained(settings.folder / "transformers").to(get_device())


def _transformers_prediction(settings: Namespace, batch: Callable[[], dict]) -> Work:
    """As its image processor does, it mixes the masks at their own size and enlarges the scores, which is cheaper."""
    model, preprocessor = _transformers(settings).eval(), _build(_stock_config(settings, 1).model.data_preprocessor)
    model.config.use_auxiliary_loss = False

    @torch.no_grad()
    def work() -> np.ndarray:
        given = batch()
        (height, width), inputs = given["inputs"][0].shape[1:], preprocessor(given)["inputs"]
        with _precision(settings.half):
            output = model(inputs)
        weights, masks = output.class_queries_logits.softmax(-1)[..., :-1], output.masks_queries_logits.sigmoid()
        scores = torch.einsum("bqc,bqhw->bchw", weights, masks)
        enlarged = torch.nn.functional.interpolate(scores, inputs.shape[2:], mode="bilinear")
        return enlarged[0, :, :height, :width].argmax(0).byte().cpu().numpy()

    return work


def _transformers_loss(model: Any, batch: dict) -> torch.Tensor:
    labels = [sample.gt_sem_seg.data for sample in batch["data_samples"]]
    classes = [one.unique() for one in labels]
    masks = [(one == present[:, None, None]).float() for one, present in zip(labels, classes, strict=True)]
    return model(batch["inputs"], mask_labels=masks, class_labels=classes, output_hidden_states=True).loss.sum()
