_base_ = "maskformer_swin-s.py"
model = dict(
    pretrained="facebook/maskformer-swin-base-ade",  # For non-commercial use only.
    backbone=dict(embed_dims=128, num_heads=[4, 8, 16, 32], window_size=12),
    decode_head=dict(in_channels=[128, 256, 512, 1024]),
)
