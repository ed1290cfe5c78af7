model = dict(
    type="MultiTaskSegmentor",
    # MaskFormer trained on ADE20K by OpenMMLab.
    pretrained="https://download.openmmlab.com/mmsegmentation/v0.5/maskformer/"
    "maskformer_swin-t_upernet_8xb2-160k_ade20k-512x512/"
    "maskformer_swin-t_upernet_8xb2-160k_ade20k-512x512_20221114_232813-f14e7ce0.pth",
    backbone=dict(
        type="SHMSwinTransformer",
        embed_dims=96,
        depths=[2, 2, 6, 2],
        num_heads=[3, 6, 12, 24],
        window_size=7,
        drop_path_rate=0.3,
        with_cp=False,
    ),
    decode_head=dict(type="SHMMaskFormerHead", in_channels=[96, 192, 384, 768]),
)
