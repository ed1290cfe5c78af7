# The paper's single model a: the backbone and the aggregation alone.
_base_ = "mti-net_hr18s_1xb22-200e_quakecity-544x960.py"
model = dict(decode_head=dict(depth=False, initial_predictions=False))
tasks = dict(depth=False)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=tasks)
