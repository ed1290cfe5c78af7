"""Procedural materials: the colour of a surface before it is lit."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mmseg_shm.synthetic.noise import noise, ramp

Colour = tuple[float, float, float]  # linear RGB


def rgb(colour: Colour) -> np.ndarray:
    """(3, 1), to broadcast over (3, N) pixels."""
    return np.array(colour, dtype=np.float32)[:, None]


def blend(under: np.ndarray, over: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    return under + (over - under) * opacity


@dataclass(frozen=True)
class Surface:
    """The points that N pixels see; every field is (N,). Patterns fade where a pixel cannot resolve them."""

    u: np.ndarray
    v: np.ndarray
    upright: np.ndarray  # True where v is the height above the ground
    footprint: np.ndarray  # metres of surface per pixel

    def __getitem__(self, pixels: np.ndarray) -> Surface:
        return Surface(self.u[pixels], self.v[pixels], self.upright[pixels], self.footprint[pixels])

    def mottle(self, size: float, stretch: float = 1.0, shift: float = 0.0) -> np.ndarray:
        """Blobs ``size`` metres wide and ``stretch`` times as long in v. ``shift`` picks another draw."""
        pattern = noise(self.u / size + shift, self.v / (size * stretch) + shift)
        return pattern / (1 + self.footprint * (1.5 / size))

    def stripes(self, coordinate: np.ndarray, pitch: float, width: float) -> np.ndarray:
        """The share of each pixel that lines cover, which lie at the multiples of ``pitch``."""
        distance = np.abs(coordinate - np.rint(coordinate / pitch) * pitch)
        return self.line(distance, width)

    def line(self, distance: np.ndarray, width: float) -> np.ndarray:
        """The share of each pixel that a line covers, whose middle is ``distance`` away."""
        overlap = np.minimum((width + self.footprint) / 2 - distance, width)
        return (overlap / self.footprint).clip(0, 1)


class Material(Protocol):
    def albedo(self, surface: Surface) -> np.ndarray:
        """(3, N) linear RGB."""


@dataclass(frozen=True)
class Speckled:
    """One colour, varied by ``contrast`` in specks of ``grain`` metres: paint, steel or gravel."""

    colour: Colour
    grain: float = 0.3
    contrast: float = 0.1

    def albedo(self, surface: Surface) -> np.ndarray:
        return rgb(self.colour) * np.exp(self.contrast * surface.mottle(self.grain))


@dataclass(frozen=True)
class Concrete:
    """Cast concrete, with the joints of its formwork, rain streaks, and grime near the ground."""

    colour: Colour
    weathering: float  # 0 is new, 1 is filthy
    panel: tuple[float, float]  # the formwork's size in u and v
    shift: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Concrete:
        grey, warmth = rng.uniform(0.34, 0.5), rng.uniform(0.0, 0.09)
        return cls(
            colour=(grey * (1 + warmth), grey, grey * (1 - 1.5 * warmth)),
            weathering=rng.uniform(0.3, 1.0),
            panel=(rng.uniform(1.5, 2.1), rng.uniform(0.8, 1.3)),
            shift=rng.uniform(0, 30),
        )

    def albedo(self, surface: Surface) -> np.ndarray:
        stains = surface.mottle(1.1, shift=self.shift)
        pores = surface.mottle(0.045, shift=self.shift)
        streaks = ramp(surface.mottle(0.16, stretch=14, shift=self.shift) + 0.6 * stains, 0.2, 2.5)
        grime = ramp(surface.v - 0.25 * stains, 1.0, 0.0)
        joints = np.maximum(
            surface.stripes(surface.u, self.panel[0], width=0.012),
            surface.stripes(surface.v, self.panel[1], width=0.012),
        )
        dirt = self.weathering * (0.14 * stains + surface.upright * (0.55 * streaks + 0.7 * grime))
        return rgb(self.colour) * np.exp(0.09 * pores - 0.25 * joints - dirt)


@dataclass(frozen=True)
class Brickwork:
    """Bricks in running bond."""

    colour: Colour
    mortar: Colour = (0.42, 0.4, 0.36)
    brick: tuple[float, float] = (0.3, 0.11)  # in u and v, with one joint
    joint: float = 0.016

    def albedo(self, surface: Surface) -> np.ndarray:
        length, height = self.brick
        stagger = np.floor(surface.v / height) * (length / 2)
        joints = np.maximum(
            surface.stripes(surface.u + stagger, length, self.joint), surface.stripes(surface.v, height, self.joint)
        )
        firing = np.exp(0.22 * surface.mottle(length, stretch=height / length))
        return blend(rgb(self.colour) * firing, rgb(self.mortar), joints)


@dataclass(frozen=True)
class Terrain:
    """Grass with patches of bare earth. ``bareness`` runs from -2 (a meadow) to 2 (a yard)."""

    grass: Colour
    earth: Colour
    bareness: float
    shift: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Terrain:
        dryness, grey, clay = rng.uniform(0, 1), rng.uniform(0.14, 0.26), rng.uniform(0.05, 0.4)
        return cls(
            grass=(0.05 + 0.1 * dryness, 0.11 + 0.04 * dryness, 0.025 + 0.015 * dryness),
            earth=(grey * (1 + clay), grey, grey * (1 - clay)),
            bareness=rng.uniform(-1.2, 0.8),
            shift=rng.uniform(0, 30),
        )

    def albedo(self, surface: Surface) -> np.ndarray:
        fields, tufts = surface.mottle(9.0, shift=self.shift), surface.mottle(0.7)
        bare = ramp(fields + 0.4 * tufts + self.bareness, -0.4, 0.4)
        cover = blend(rgb(self.grass), rgb(self.earth), bare)
        return cover * np.exp(0.16 * tufts - 0.1 * fields + 0.35 * surface.mottle(0.07))


@dataclass(frozen=True)
class Windowed:
    """The walls of a distant building."""

    colour: Colour
    bay: float
    storey: float = 3.0
    glass: Colour = (0.05, 0.07, 0.1)

    def albedo(self, surface: Surface) -> np.ndarray:
        across = surface.stripes(surface.u, self.bay, width=0.6 * self.bay)
        up = surface.stripes(surface.v - 0.6 * self.storey, self.storey, width=0.4 * self.storey)
        return blend(rgb(self.colour), rgb(self.glass), across * up * surface.upright)
