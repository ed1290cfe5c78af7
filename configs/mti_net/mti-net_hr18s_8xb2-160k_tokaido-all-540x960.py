# Components, damage and depth on Tokaido, with the MaskFormer paper's data pipeline and schedule.
_base_ = [
    "../_base_/models/mti-net_hr18s.py",
    "../_base_/datasets/tokaido_both.py",
    "../_base_/schedules/maskformer_160k.py",
    "../_base_/default_runtime.py",
]
model = dict(decode_head=dict(num_classes=[("component", 8), ("damage", 3)], depth=True))
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=1.0))
train_dataloader = dict(dataset=dict(dataset=dict(depth=True)))
val_dataloader = test_dataloader = dict(dataset=dict(depth=True))
