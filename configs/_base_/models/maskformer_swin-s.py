_base_ = "maskformer_swin-t.py"
model = dict(
    pretrained="https://download.openmmlab.com/mmsegmentation/v0.5/maskformer/"
    "maskformer_swin-s_upernet_8xb2-160k_ade20k-512x512/"
    "maskformer_swin-s_upernet_8xb2-160k_ade20k-512x512_20221115_114710-723512c7.pth",
    backbone=dict(depths=[2, 2, 18, 2]),
)
