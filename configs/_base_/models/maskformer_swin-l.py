_base_ = "maskformer_swin-b.py"
model = dict(
    pretrained="facebook/maskformer-swin-large-ade",  # For non-commercial use only.
    backbone=dict(embed_dims=192, num_heads=[6, 12, 24, 48]),
    decode_head=dict(in_channels=[192, 384, 768, 1536]),
)
