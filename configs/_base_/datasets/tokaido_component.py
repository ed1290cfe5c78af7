data = dict(type="TokaidoDataset", data_root="{{$TOKAIDO_ROOT:data/Tokaido_dataset}}", layers=["component"])
load_photo, load_labels, pack = (
    dict(type="LoadImageFromFile"),
    dict(type="LoadLabels"),
    dict(type="PackLayers"),
)

train_dataloader = dict(
    batch_size=2,
    num_workers=4,
    sampler=dict(type="InfiniteSampler"),
    dataset=dict(
        type="CopyPasteDataset",
        dataset=dict(data, split="train", pipeline=[load_photo, load_labels]),
        # The paper's 3,000 pasted images are 34% of its training set.
        copy_paste=dict(type="GroupedCopyPaste", groups=[["rail", "sleeper"]], share=0.34),
        pipeline=[
            dict(type="RandomZoomCrop", crop_size=(540, 960), zoom=(0.5, 2.0)),
            dict(type="RandomFlip", prob=0.5),
            dict(type="ColourJitter"),
            pack,
        ],
    ),
)

# Tokaido's photos pass unchanged; larger ones are shrunk to their size.
shrink = dict(type="ShrinkPhoto", longest_side=1920)
test_pipeline = [load_photo, shrink, load_labels, pack]
scales = [dict(type="ZoomPhoto", factor=factor) for factor in (0.5, 0.75, 1.0, 1.25, 1.5)]
flips = [dict(type="RandomFlip", prob=0.0), dict(type="RandomFlip", prob=1.0)]
tta_pipeline = [
    load_photo,
    shrink,
    dict(type="TestTimeAug", transforms=[scales, flips, [load_labels], [pack]]),
]

# The test list has no labels, so scores are on the held-out scenes.
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(data, split="val", pipeline=test_pipeline),
)
test_dataloader = val_dataloader
val_evaluator = dict(type="SHMMetric", with_edges=True)
test_evaluator = val_evaluator
