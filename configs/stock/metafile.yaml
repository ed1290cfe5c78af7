Collections:
  - Name: SegFormer
    README: configs/stock/README.md
Models:
  - Name: segformer_mit-b0_8xb2-160k_tokaido-component-540x960
    In Collection: SegFormer
    Config: configs/stock/segformer_mit-b0_8xb2-160k_tokaido-component-540x960.py
    Metadata:
      Training Data: Tokaido
