# The ready model: cracks from four open sets, with drawn cracks and look-alikes. tools/ready/rebuild.sh trains it.
_base_ = "../_base_/default_runtime.py"
steps, side = 12_000, 320

model = dict(
    type="MultiTaskSegmentor",
    pretrained="timm/resnet18.tv_in1k",
    backbone=dict(type="ResNet", depth=18, num_stages=3, strides=(1, 2, 2), dilations=(1, 1, 1), out_indices=(0, 1, 2)),
    decode_head=dict(type="LightHead", in_channels=[64, 128, 256], num_classes=2, thin_classes=[1]),
    test_cfg=dict(
        mode="slide",
        crop_size=(1344, 1344),
        stride=(1248, 1248),
        operating_point=dict(least=80, sure=95, sure_pixels=30),
    ),
)
optim_wrapper = dict(
    type="AmpOptimWrapper",
    constructor="SHMOptimWrapperConstructor",
    optimizer=dict(type="AdamW", lr=2e-3, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(backbone_lr_mult=0.3),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=100),
    dict(type="PolyLR", power=0.9, by_epoch=False),
]
train_cfg = dict(type="StepTrainLoop", max_iters=steps, val_interval=steps)
env_cfg = dict(cudnn_benchmark=True)

photos, masks = "{{$OPEN_CRACKS_ROOT:data}}", "{{$OPEN_CRACKS_MASKS:ready_masks}}"
classes = [dict(name="background", values=[0], kind="background"), dict(name="crack", values=[1], kind="crack")]
data = dict(type="FolderDataset", data_root=photos, classes=classes, ignore_values=[255], unlabelled="skip")
load, pack = [dict(type="LoadImageFromFile"), dict(type="LoadLabels")], dict(type="PackLayers")
datasets = []
# Repeats in an epoch, the range of zoom, the margin to trim, and the shares with look-alikes and with a drawn crack.
for folder, times, zoom, trim, look_alikes, drawn in [
    ("crackseg/train/images", 1, (0.3, 2.0), 0.1, 0.7, 0.4),
    ("crackseg/test/images", 1, (0.3, 2.0), 0.1, 0.7, 0.4),
    ("tiles/images", 2, (0.6, 2.5), 0, 0.4, 0.3),
    ("mdmcs/images", 9, (0.4, 2.0), 0, 0.6, 0.6),
    ("sound_surfaces/walls", 1, (0.6, 2.0), 0.1, 0.8, 0.7),
    ("sound_surfaces/facades", 6, (0.7, 3.0), 0, 0.25, 0.3),
]:
    pipeline = [
        *load,
        dict(type="RandomTurnedCrop", side=side, zoom=zoom, trim=trim),
        dict(type="RandomFlip", prob=0.5),
        dict(type="DrawLookAlikes", prob=look_alikes),
        dict(type="DrawCracks", prob=drawn),
        dict(type="RandomZoomCrop", crop_size=(side, side), zoom=(1.2, 2.5), unzoomed=0.85, focus=0.8),
        dict(type="CameraFaults"),
        pack,
    ]
    one = dict(data, images=folder, labels=masks + "/" + folder, pipeline=pipeline)
    datasets.append(dict(type="RepeatDataset", times=times, dataset=one))
train_dataloader = dict(
    batch_size=24,
    num_workers=15,
    sampler=dict(type="InfiniteSampler"),
    dataset=dict(type="ConcatDataset", datasets=datasets),
)
folder = "crackseg/valid/images"
val_dataloader = test_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(data, images=folder, labels=masks + "/" + folder, pipeline=[*load, pack]),
)
val_evaluator = test_evaluator = dict(type="SHMMetric", thin_classes=["crack"])
