data = dict(type="QuakeCityDataset", data_root="{{$QUAKECITY_ROOT:data/QuakeCity}}", layers=["component"], depth=True)
load_photo, load_labels, pack = dict(type="LoadImageFromFile"), dict(type="LoadLabels"), dict(type="PackLayers")
shrink = dict(type="ShrinkPhoto", longest_side=960)

train_pipeline = [
    load_photo,
    load_labels,
    shrink,
    dict(type="RandomFlip", prob=0.5),
    dict(type="RandomCentreZoom", factors=(1.0, 1.2, 1.5)),
    pack,
]
train_dataloader = dict(
    batch_size=22,
    num_workers=8,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(data, split="train", pipeline=train_pipeline),
)

test_pipeline = [load_photo, shrink, load_labels, pack]
scales = [dict(type="ZoomPhoto", factor=factor) for factor in (1.0, 1.2, 1.5)]
flips = [dict(type="RandomFlip", prob=0.0), dict(type="RandomFlip", prob=1.0)]
tta_pipeline = [load_photo, shrink, dict(type="TestTimeAug", transforms=[scales, flips, [load_labels], [pack]])]

# The test list has no labels, so scores are on the held-out flights.
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(data, split="val", pipeline=test_pipeline),
)
test_dataloader = val_dataloader
val_evaluator = dict(type="SHMMetric")
test_evaluator = val_evaluator
