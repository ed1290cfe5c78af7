# Table 4, row 2: ImageNet-22k weights, fine-tuned on ImageNet-1k at 384 pixels.
_base_ = "maskformer_swin-l_8xb2-90k_tokaido-component-nopaste-512x640.py"
model = dict(pretrained="microsoft/swin-large-patch4-window12-384")
