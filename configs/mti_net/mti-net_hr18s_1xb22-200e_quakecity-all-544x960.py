# All five of QuakeCity's label maps, and depth.
_base_ = "mti-net_hr18s_1xb22-200e_quakecity-544x960.py"
model = dict(decode_head=dict(num_classes=[("component", 8), ("crack", 2), ("spall", 2), ("rebar", 2), ("ds", 4)]))
tasks = dict(layers=["component", "crack", "spall", "rebar", "ds"])
train_dataloader = val_dataloader = test_dataloader = dict(dataset=tasks)
