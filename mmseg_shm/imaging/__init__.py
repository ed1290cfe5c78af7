"""Arrays in, arrays out: resizing, tiles, skeletons and pictures."""
