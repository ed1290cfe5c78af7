"""Scores, and files for the competitions."""
