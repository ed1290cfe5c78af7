# No weights trained on these data sets are published, so no model lists any, nor a result.
Collections:
  - Name: MaskFormer
    README: configs/maskformer/README.md
    Paper:
      Title: A novel transformer-based semantic segmentation framework for structural condition assessment
Models:
  - Name: maskformer_r101_8xb2-90k_tokaido-component-nopaste-512x640
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_r101_8xb2-90k_tokaido-component-nopaste-512x640.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-b_8xb2-160k_tokaido-component-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-b_8xb2-160k_tokaido-component-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-b_8xb2-160k_tokaido-damage-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-b_8xb2-160k_tokaido-damage-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l-in22k_8xb2-90k_tokaido-component-nopaste-512x640
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l-in22k_8xb2-90k_tokaido-component-nopaste-512x640.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-160k_tokaido-best-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-160k_tokaido-best-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-160k_tokaido-both-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-160k_tokaido-both-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-160k_tokaido-component-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-160k_tokaido-component-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-160k_tokaido-component-trainval-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-160k_tokaido-component-trainval-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-160k_tokaido-damage-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-160k_tokaido-damage-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-160k_tokaido-damage-trainval-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-160k_tokaido-damage-trainval-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-90k_tokaido-component-512x640
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-90k_tokaido-component-512x640.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-90k_tokaido-component-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-90k_tokaido-component-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-l_8xb2-90k_tokaido-component-nopaste-512x640
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-l_8xb2-90k_tokaido-component-nopaste-512x640.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-s_8xb2-160k_tokaido-component-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-s_8xb2-160k_tokaido-component-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-s_8xb2-160k_tokaido-damage-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-s_8xb2-160k_tokaido-damage-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-t_8xb2-160k_tokaido-both-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-t_8xb2-160k_tokaido-both-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-t_8xb2-160k_tokaido-component-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-t_8xb2-160k_tokaido-component-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: maskformer_swin-t_8xb2-160k_tokaido-damage-540x960
    In Collection: MaskFormer
    Config: configs/maskformer/maskformer_swin-t_8xb2-160k_tokaido-damage-540x960.py
    Metadata:
      Training Data: Tokaido
