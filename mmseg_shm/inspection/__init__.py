"""From photos to measured defects and a report, on NumPy and OpenCV alone."""
