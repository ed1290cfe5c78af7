"""Scores, the competitions' files, and the papers' other tables and figures."""
