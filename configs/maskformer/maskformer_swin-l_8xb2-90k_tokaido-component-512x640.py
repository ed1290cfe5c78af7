# Table 4, row 4.
_base_ = "maskformer_swin-l_8xb2-90k_tokaido-component-540x960.py"
_base_.train_dataloader.dataset.pipeline[0].crop_size = (512, 640)
