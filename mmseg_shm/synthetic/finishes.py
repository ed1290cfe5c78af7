"""The colours and materials of one building."""

from dataclasses import dataclass, replace

import numpy as np

from mmseg_shm.synthetic.materials import Brickwork, Colour, Concrete, Material, Speckled

PAINTS = (
    (0.68, 0.58, 0.38),  # cream
    (0.66, 0.42, 0.17),  # ochre
    (0.64, 0.38, 0.29),  # salmon
    (0.7, 0.68, 0.63),  # white
    (0.36, 0.48, 0.58),  # blue
    (0.42, 0.52, 0.36),  # sage
)
WINDOW_FRAMES = ((0.85, 0.85, 0.82), (0.6, 0.62, 0.65), (0.2, 0.09, 0.04))
# Two dark rooms, the sky's reflection, and a curtain.
PANES = ((0.015, 0.02, 0.03), (0.035, 0.055, 0.075), (0.08, 0.14, 0.22), (0.2, 0.21, 0.2))
BRICK = (0.42, 0.16, 0.08)
SEAMLESS = (1e3, 1e3)  # formwork so large that none of its joints shows


@dataclass(frozen=True)
class Finishes:
    concrete: Concrete
    brick: Brickwork
    plaster: Material
    skeleton: Material  # beams and columns
    slab: Material
    balcony: Material
    window_frame: Material
    panes: tuple[Material, ...]

    @classmethod
    def random(cls, rng: np.random.Generator) -> Finishes:
        concrete = Concrete.random(rng)

        def painted(colour: Colour) -> Concrete:
            return replace(concrete, colour=colour, panel=SEAMLESS, weathering=rng.uniform(0.15, 0.6))

        wall, trim = (_near(rng, colour) for colour in rng.permutation(PAINTS)[:2])
        return cls(
            concrete=concrete,
            brick=Brickwork(_near(rng, np.array(BRICK))),
            plaster=painted(wall),
            skeleton=concrete if rng.random() < 0.65 else painted(trim),
            slab=painted(_near(rng, np.multiply(concrete.colour, rng.choice((0.6, 1.4))))),
            balcony=painted(trim),
            window_frame=Speckled(_near(rng, rng.choice(WINDOW_FRAMES)), contrast=0.05),
            panes=tuple(Speckled(colour, grain=2.5, contrast=0.25) for colour in PANES),
        )


def _near(rng: np.random.Generator, colour: np.ndarray) -> Colour:
    """``colour``, somewhat lighter or darker and slightly tinted."""
    red, green, blue = (colour * rng.uniform(0.8, 1.1) * rng.uniform(0.95, 1.05, 3)).tolist()
    return red, green, blue
