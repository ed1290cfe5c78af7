# The MaskFormer paper's recipe, for a batch of 16. With fewer GPUs, raise train_cfg.accumulate.
optim_wrapper = dict(
    type="OptimWrapper",
    constructor="SHMOptimWrapperConstructor",
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(backbone_lr_mult=0.1),
    clip_grad=dict(max_norm=0.01),
)
# The two factors multiply, and the decay ends at max_iters whatever that is set to.
param_scheduler = [
    dict(type="LinearLR", start_factor=1e-6, by_epoch=False, end=1500),
    dict(type="PolyLR", power=0.9, by_epoch=False),
]
train_cfg = dict(type="StepTrainLoop", max_iters=160_000, val_interval=5000, accumulate=1)
