# The paper's single model b: the backbone and the aggregation alone.
_base_ = "mti-net_hr18s_1xb22-200e_quakecity-544x960.py"
model = dict(decode_head=dict(num_classes=[], initial_predictions=False))
tasks = dict(layers=[])
train_dataloader = val_dataloader = test_dataloader = dict(dataset=tasks)
