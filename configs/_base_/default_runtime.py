custom_imports = dict(imports=["mmseg_shm.plugin"])
default_scope = "mmseg"
runner_type = "SHMRunner"
randomness = dict(seed=0)
env_cfg = dict(
    cudnn_benchmark=False,  # Batches differ in size, and each new size would be timed again.
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0),
    dist_cfg=dict(backend="nccl"),  # Ranks with no GPU use gloo.
)
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type="SafeCheckpointHook", by_epoch=False, interval=5000),
    visualization=dict(type="ComparisonPictureHook"),
    consistency=dict(type="ConsistencyHook"),
    card=dict(type="ModelCardHook"),
)
visualizer = dict(type="SHMVisualizer", vis_backends=[dict(type="LocalVisBackend")], name="visualizer")
log_processor = dict(by_epoch=False)
val_cfg = dict(type="SegmenterValLoop")
test_cfg = dict(type="SegmenterTestLoop")
tta_model = dict(type="MeanScoreTTA")
