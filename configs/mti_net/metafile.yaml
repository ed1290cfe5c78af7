# No weights trained on these data sets are published, so no model lists any, nor a result.
Collections:
  - Name: MTI-Net
    README: configs/mti_net/README.md
    Paper:
      Title: Component Identification and Depth Estimation for Structural Images Based on Multi-Scale Task Interaction Network
Models:
  - Name: mti-net_hr18s_1xb22-200e_quakecity-544x960
    In Collection: MTI-Net
    Config: configs/mti_net/mti-net_hr18s_1xb22-200e_quakecity-544x960.py
    Metadata:
      Training Data: QuakeCity
  - Name: mti-net_hr18s_1xb22-200e_quakecity-all-544x960
    In Collection: MTI-Net
    Config: configs/mti_net/mti-net_hr18s_1xb22-200e_quakecity-all-544x960.py
    Metadata:
      Training Data: QuakeCity
  - Name: mti-net_hr18s_8xb2-160k_tokaido-all-540x960
    In Collection: MTI-Net
    Config: configs/mti_net/mti-net_hr18s_8xb2-160k_tokaido-all-540x960.py
    Metadata:
      Training Data: Tokaido
  - Name: single_hr18s_1xb22-200e_quakecity-component-544x960
    In Collection: MTI-Net
    Config: configs/mti_net/single_hr18s_1xb22-200e_quakecity-component-544x960.py
    Metadata:
      Training Data: QuakeCity
  - Name: single_hr18s_1xb22-200e_quakecity-depth-544x960
    In Collection: MTI-Net
    Config: configs/mti_net/single_hr18s_1xb22-200e_quakecity-depth-544x960.py
    Metadata:
      Training Data: QuakeCity
  - Name: mti-net-gated_hr18s_1xb22-200e_quakecity-544x960
    In Collection: MTI-Net
    Config: configs/mti_net/mti-net-gated_hr18s_1xb22-200e_quakecity-544x960.py
    Metadata:
      Training Data: QuakeCity
