"""Checkpoints and starting weights: finding, reading and renaming them."""
