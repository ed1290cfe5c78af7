"""The facts of QuakeCity's label files (Hoskere et al., 2022), which its reader and its renderer share.

Masks are palette PNGs whose index is the class, but for ``IGNORE_INDEX`` wherever the building is not.
Depth is 8-bit grey: linear from ``NEAREST_DEPTH`` at 0 to ``FARTHEST_DEPTH`` at 255, and clipped at both.
"""

from mmseg_shm.kinds import BACKGROUND, COMPONENT, CRACK, REBAR, SPALL, STATE
from mmseg_shm.layers import Colour, Layer

IGNORE_INDEX = 100
NEAREST_DEPTH, FARTHEST_DEPTH = 1.0, 50.0  # metres

# The maps that use IGNORE_INDEX, and its colour in each.
IGNORE_COLOURS: dict[str, Colour] = {"component": (70, 70, 70), "ds": (128, 128, 128)}

_CLASS_COLOURS: dict[str, dict[str, Colour]] = {
    "component": {
        "wall": (202, 150, 150),
        "beam": (198, 186, 100),
        "column": (167, 183, 186),
        "window_frame": (255, 255, 133),
        "window_pane": (192, 192, 206),
        "balcony": (32, 80, 160),
        "slab": (193, 134, 1),
        "ignore": IGNORE_COLOURS["component"],  # the paper trains and scores it as an eighth class
    },
    "crack": {"no_crack": (0, 0, 0), "crack": (255, 0, 0)},
    "spall": {"no_spall": (0, 0, 0), "spall": (255, 192, 203)},
    "rebar": {"no_rebar": (0, 0, 0), "rebar": (255, 255, 50)},
    "ds": {"undamaged": (0, 255, 0), "light": (150, 250, 0), "moderate": (255, 225, 50), "severe": (255, 0, 0)},
}
_KINDS = {
    "component": (*[COMPONENT] * 7, BACKGROUND),
    "crack": (BACKGROUND, CRACK),
    "spall": (BACKGROUND, SPALL),
    "rebar": (BACKGROUND, REBAR),
    "ds": (STATE,) * 4,
}


def _means(name: str, classes: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """The competition scores neither "ignore" nor the absence of a defect."""
    if name == "component":
        return {"paper": classes, "competition": classes[:-1]}
    return {"competition": classes if name == "ds" else classes[1:]}


# Each layer is named after its folder below label/.
LAYERS: dict[str, Layer] = {
    name: Layer(name, tuple(colours), tuple(colours.values()), _means(name, tuple(colours)), _KINDS[name])
    for name, colours in _CLASS_COLOURS.items()
}
