"""The files that an inspection writes."""
