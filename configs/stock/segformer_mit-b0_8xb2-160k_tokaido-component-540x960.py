# A stock mmseg model on Tokaido with grouped copy-paste. Any other is a change of the first base.
_base_ = [
    "mmseg::_base_/models/segformer_mit-b0.py",
    "../_base_/datasets/tokaido_component.py",
    "../_base_/schedules/maskformer_160k.py",
    "../_base_/default_runtime.py",
]
weights = "https://download.openmmlab.com/mmsegmentation/v0.5/pretrain/segformer/mit_b0_20220624-7e0fe6dd.pth"
model = dict(
    data_preprocessor=dict(size_divisor=32),
    backbone=dict(init_cfg=dict(type="Pretrained", checkpoint=weights)),
    decode_head=dict(num_classes=8),
)
optim_wrapper = dict(optimizer=dict(lr=6e-4, weight_decay=0.01), clip_grad=None)
