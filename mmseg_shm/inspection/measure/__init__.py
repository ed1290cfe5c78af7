"""From a photo and its maps to sizes."""
