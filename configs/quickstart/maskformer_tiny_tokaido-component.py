# A MaskFormer small enough to learn viaducts from scratch in three minutes on two cores.
_base_ = "../maskformer/maskformer_swin-t_8xb2-160k_tokaido-component-540x960.py"
model = dict(
    pretrained=None,
    backbone=dict(_delete_=True, type="ResNetV1c", depth=18, stem_channels=16, base_channels=16),
    decode_head=dict(
        in_channels=[16, 32, 64, 128],
        feat_channels=32,
        num_queries=10,
        num_decoder_layers=1,
        num_heads=2,
        feedforward_channels=64,
        dropout=0.0,
    ),
)
optim_wrapper = dict(optimizer=dict(lr=4e-3), paramwise_cfg=dict(backbone_lr_mult=1.0))
_base_.param_scheduler[0].update(start_factor=0.01, end=50)
train_cfg = dict(max_iters=1200, val_interval=1200)

train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    dataset=dict(
        # So short a run cannot learn from the paper's jitter of 0.1 to 2.
        copy_paste=dict(share=0.2, zoom=(0.8, 1.25), target_zoom=(1, 1), seam=4),
        pipeline=[
            dict(type="RandomZoomCrop", crop_size=(160, 256), zoom=(0.9, 1.15)),
            dict(type="RandomFlip", prob=0.5),
            _base_.pack,
        ],
    ),
)
# Components are learnt at the width of the rendered photos, so larger photos are shrunk to it.
_base_.test_dataloader.dataset.pipeline[1].longest_side = 384
