# The MTI-Net paper's recipe: Adam, whose decay is a penalty on every weight, and a rate that falls each epoch.
optim_wrapper = dict(
    type="OptimWrapper",
    constructor="SHMOptimWrapperConstructor",
    optimizer=dict(type="Adam", lr=1e-4, weight_decay=6e-4, fused=True),
    paramwise_cfg=dict(decay_all=True),
)
# (1 - epoch / 200) ** 0.9; mmengine divides by end - 1.
param_scheduler = [dict(type="PolyLR", power=0.9, by_epoch=True, end=201)]
train_cfg = dict(type="EpochTrainLoop", max_epochs=200, val_interval=10)
