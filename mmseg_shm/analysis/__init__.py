"""The papers' tables and figures that are not scores: training curves, task affinity and cost."""
