"""The facts of Tokaido's label files, which its reader and its renderer share.

Masks count classes from 1, and 0 is unlabelled.
Depth is 16-bit: linear from ``NEAREST_DEPTH`` at 0 to ``FARTHEST_DEPTH`` at 65535, and clipped at both.
"""

from mmseg_shm.kinds import BACKGROUND, COMPONENT, CRACK_OR_SPALL, REBAR
from mmseg_shm.layers import Colour, Layer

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


def _layer(name: str, colours: dict[str, Colour], kinds: list[str]) -> Layer:
    """Both means stop before the eighth class, "other". The competition's also leaves out the background."""
    classes = list(colours)
    return Layer(name, classes, list(colours.values()), {"paper": classes[:7], "competition": classes[1:7]}, kinds)


LAYERS = {
    "component": _layer("component", _COMPONENTS, [BACKGROUND, *[COMPONENT] * 7]),
    "damage": _layer("damage", _DAMAGE, [BACKGROUND, CRACK_OR_SPALL, REBAR]),
}
