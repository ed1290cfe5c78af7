# Table 4, row 5. Each row above it takes one more ingredient away.
_base_ = "maskformer_swin-l_8xb2-160k_tokaido-component-540x960.py"
train_cfg = dict(max_iters=90_000)
