"""Trained models, as checkpoints and as exported files."""
