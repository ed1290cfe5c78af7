# The competition run: the validation scenes join the training set, so nothing is left to score on.
_base_ = "maskformer_swin-l_8xb2-160k_tokaido-damage-540x960.py"
train_dataloader = dict(dataset=dict(dataset=dict(split="trainval")))
val_cfg = val_dataloader = val_evaluator = None
test_dataloader = dict(dataset=dict(split="test"))
