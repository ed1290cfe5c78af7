"""The facts of Tokaido's label files, which its reader and its renderer share.

Masks count classes from 1, and 0 is unlabelled.
Depth is 16-bit: linear from ``NEAREST_DEPTH`` at 0 to ``FARTHEST_DEPTH`` at 65535, and clipped at both.
"""

from mmseg_shm.layers import Layer

NEAREST_DEPTH, FARTHEST_DEPTH = 0.5, 30.0  # metres

_COMPONENTS = {
    "non_bridge": (0, 0, 0),
    "slab": (0, 114, 255),
    "beam": (255, 160, 0),
    "column": (0, 200, 110),
    "non_structural": (190, 90, 255),
    "rail": (255, 30, 30),
    "sleeper": (255, 240, 0),
    "other": (0, 230, 230),
}
_DAMAGE = {"non_damage": (0, 0, 0), "concrete_damage": (255, 40, 40), "exposed_rebar": (255, 230, 0)}

LAYERS = {
    name: Layer(
        name, list(colours), list(colours.values()), {"paper": list(colours)[:7], "competition": list(colours)[1:7]}
    )
    # Both means stop before the eighth class, "other". The competition's also leaves out the background.
    for name, colours in (("component", _COMPONENTS), ("damage", _DAMAGE))
}
