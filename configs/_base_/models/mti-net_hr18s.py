norm_cfg = dict(type="SyncBN")
model = dict(
    type="MultiTaskSegmentor",
    # HRNet-W18-small-v2, trained on ImageNet.
    pretrained="https://download.openmmlab.com/pretrain/third_party/hrnetv2_w18_small-b5a04e21.pth",
    backbone=dict(
        type="HRNet",
        norm_cfg=norm_cfg,
        extra=dict(
            stage1=dict(num_modules=1, num_branches=1, block="BOTTLENECK", num_blocks=[2], num_channels=[64]),
            stage2=dict(num_modules=1, num_branches=2, block="BASIC", num_blocks=[2] * 2, num_channels=[18, 36]),
            stage3=dict(num_modules=3, num_branches=3, block="BASIC", num_blocks=[2] * 3, num_channels=[18, 36, 72]),
            stage4=dict(
                num_modules=2, num_branches=4, block="BASIC", num_blocks=[2] * 4, num_channels=[18, 36, 72, 144]
            ),
        ),
    ),
    decode_head=dict(type="MTINetHead", in_channels=[18, 36, 72, 144], norm_cfg=norm_cfg),
)
