"""Rendered scenes with exact labels, written in the layouts of real data sets.

``camera``, ``boxes``, ``noise``, ``materials``, ``defects``, ``daylight``, ``landscape``, ``render`` and
``output`` know no particular structure. ``viaduct``, ``viaduct_views`` and ``concrete_wall`` build the scenes
that ``tokaido`` writes. ``shaken_building`` joins ``building``, ``finishes`` and ``quake_damage`` into those
that ``quakecity`` writes, along a ``flight``.

Lengths are in metres and z points up. Nothing here imports torch, so workers start at once.
"""
