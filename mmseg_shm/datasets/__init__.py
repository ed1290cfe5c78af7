"""Data sets, label readers, transforms and rendered scenes."""
