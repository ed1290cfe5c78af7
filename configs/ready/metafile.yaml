Collections:
  - Name: Ready
    README: configs/ready/README.md
Models:
  - Name: light_r18_1xb24_open-cracks-320x320
    In Collection: Ready
    Config: configs/ready/light_r18_1xb24_open-cracks-320x320.py
    Metadata:
      Training Data: Open cracks
