# Table 4, row 1.
_base_ = "maskformer_swin-l_8xb2-90k_tokaido-component-nopaste-512x640.py"
model = dict(
    pretrained="timm/resnet101.tv_in1k",
    backbone=dict(_delete_=True, type="ResNet", depth=101, norm_eval=True, with_cp=False),
    decode_head=dict(in_channels=[256, 512, 1024, 2048]),
)
