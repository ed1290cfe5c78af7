Import:
  - configs/maskformer/metafile.yaml
