# Components and damage in one pass.
_base_ = [
    "../_base_/models/maskformer_swin-t.py",
    "../_base_/datasets/tokaido_both.py",
    "../_base_/schedules/maskformer_160k.py",
    "../_base_/default_runtime.py",
]
model = dict(decode_head=dict(num_classes=[("component", 8), ("damage", 3)]))
