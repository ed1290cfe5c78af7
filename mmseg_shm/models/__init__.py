"""Backbones, heads and segmentors."""
