_base_ = [
    "../_base_/models/mti-net_hr18s.py",
    "../_base_/datasets/quakecity.py",
    "../_base_/schedules/mti-net_200e.py",
    "../_base_/epoch_runtime.py",
]
model = dict(decode_head=dict(num_classes=[("component", 8)], depth=True))
