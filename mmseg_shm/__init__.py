"""Structural condition assessment from photos, as a plugin for MMSegmentation."""
