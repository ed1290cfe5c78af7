# Table 4, row 3.
_base_ = "maskformer_swin-l_8xb2-90k_tokaido-component-512x640.py"
train_dataloader = dict(dataset=dict(copy_paste=None))
