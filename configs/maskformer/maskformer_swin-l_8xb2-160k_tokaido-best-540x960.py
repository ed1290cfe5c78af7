# Both layers, with what won on real cracks: the refinement, a centre-line loss on concrete damage, and wider lighting.
_base_ = "maskformer_swin-l_8xb2-160k_tokaido-both-540x960.py"
model = dict(decode_head=dict(type="RefinedMaskFormerHead", refinement_channels=32, thin_classes=[9]))
_base_.train_dataloader.dataset.pipeline[2].update(brightness_delta=40, contrast_range=(0.3, 1.5))
val_evaluator = test_evaluator = dict(thin_classes=["concrete_damage"])
