"""Several photos of one surface: in one inspection, or in two."""
