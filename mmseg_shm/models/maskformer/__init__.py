"""MaskFormer: the network, its matching, its loss and its decoding."""
