Import:
  - configs/maskformer/metafile.yaml
  - configs/mti_net/metafile.yaml
  - configs/ready/metafile.yaml
  - configs/stock/metafile.yaml
