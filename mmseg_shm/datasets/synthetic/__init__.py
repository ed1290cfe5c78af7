"""Rendered scenes with exact labels, written in the layouts of real data sets.

``camera``, ``boxes``, ``noise``, ``materials``, ``defects``, ``daylight`` and ``render`` know no particular
structure. ``viaduct``, ``viaduct_views`` and ``concrete_wall`` build scenes, and ``tokaido`` writes them.
Lengths are in metres and z points up. Nothing here imports torch, so workers start at once.
"""
