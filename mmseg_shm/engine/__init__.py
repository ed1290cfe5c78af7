"""Checkpoints, the runner, hooks and optimisation."""
