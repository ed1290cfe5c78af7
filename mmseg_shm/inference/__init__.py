"""From a model's file and a photo to its maps."""
