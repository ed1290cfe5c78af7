"""Cracks, spalls and exposed rebar of known size, painted on the faces of boxes.

A defect changes colours and labels only: the depth in a spall is that of the sound face around it.
"""

from dataclasses import dataclass
from enum import IntFlag

import numpy as np

from mmseg_shm.synthetic.boxes import Face
from mmseg_shm.synthetic.materials import Material, Surface, blend, rgb
from mmseg_shm.synthetic.noise import ramp

CRACK_WIDTHS = (0.004, 0.014)  # gaping, so that small pictures still show them
CRACK_STEP = 0.025
CRACK_STAIN = 0.04  # damp concrete reaches this far to either side
SPALL_CORNERS = 48
SPALL_RIM = 0.035  # the broken cover's slope, as wide as the cover is thick
REBAR_DIAMETERS = (0.029, 0.032, 0.035, 0.038)  # the Japanese bars D29 to D38
REBAR_CORE = 0.78  # bars show within this fraction of a spall's radius
RIB_PITCH = 0.025
RUST = (0.15, 0.045, 0.018)
RUST_STAIN = (1.0, 0.72, 0.48)
AGGREGATE = (0.68, 0.62, 0.54)  # relative to the sound concrete


class Mark(IntFlag):
    """What a pixel shows. Marks overlap: rebar always lies in a spall."""

    CRACK = 1
    SPALL = 2
    REBAR = 4


@dataclass(frozen=True, eq=False)
class Crack:
    """A line of constant ``width`` through ``path``, (K, 2) points in (u, v) that ascend along ``course``."""

    host: Face
    path: np.ndarray
    course: int  # 0 if it runs along u, 1 if along v
    width: float

    @classmethod
    def random(cls, rng: np.random.Generator, host: Face) -> Crack:
        """Most cracks cross their member, as bending makes them do; the others follow it."""
        across = int(np.argmin(host.size))
        course = across if rng.random() < 0.7 else 1 - across
        extent = min(rng.uniform(0.7, 2.4), host.size[course])
        start = host.low[course] + rng.random() * (host.size[course] - extent)
        along = np.linspace(start, start + extent, int(extent / CRACK_STEP) + 2)

        drift = _wander(rng, rng.normal(0, 0.35), along.size)
        room = host.size[1 - course]
        drift = (drift - drift.min()) * min(1.0, room / np.ptp(drift))
        aside = host.low[1 - course] + rng.random() * (room - drift.max()) + drift
        path = np.stack([aside, along] if course else [along, aside], axis=1)
        return cls(host, path, course, rng.uniform(*CRACK_WIDTHS))

    @classmethod
    def between(cls, rng: np.random.Generator, host: Face, ends: np.ndarray, width: float) -> Crack:
        """A ragged line that joins ``ends``, (2, 2) points in (u, v), and stays on its host."""
        extent = np.ptp(ends, axis=0)
        course = int(np.argmax(extent))
        start, end = ends[np.argsort(ends[:, course])]
        path = np.linspace(start, end, int(extent[course] / CRACK_STEP) + 2)
        drift = _wander(rng, 0.0, len(path))
        path[:, 1 - course] += drift - np.linspace(drift[0], drift[-1], len(path))
        return cls(host, path.clip(host.low, host.high), course, width)

    @property
    def length(self) -> float:
        return float(np.hypot(*np.diff(self.path, axis=0).T).sum())

    @property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The low and high (u, v) corner of all that it paints."""
        return self.path.min(axis=0) - CRACK_STAIN, self.path.max(axis=0) + CRACK_STAIN

    def paint(self, surface: Surface, albedo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The new (3, N) albedo and the (N,) marks. A crack finer than a pixel is marked one pixel wide."""
        along, aside = (surface.v, surface.u) if self.course else (surface.u, surface.v)
        path_along, path_aside = self.path[:, self.course], self.path[:, 1 - self.course]
        segment = np.searchsorted(path_along[1:-1], along)
        foreshortening = np.cos(np.arctan2(np.diff(path_aside), np.diff(path_along)))[segment]
        distance = np.abs(aside - np.interp(along, path_along, path_aside)) * foreshortening
        distance[(along < path_along[0]) | (along > path_along[-1])] = np.inf

        darkening = (1 - 0.93 * surface.line(distance, self.width)) * (1 - 0.15 * ramp(distance, CRACK_STAIN, 0))
        cracked = distance < np.maximum(self.width, surface.footprint) / 2
        return albedo * darkening, cracked * Mark.CRACK.value


def _wander(rng: np.random.Generator, heading: float, steps: int) -> np.ndarray:
    """How far aside a crack is after each step: the slope ``heading``, a slow bend and a quick jitter."""
    slopes = heading + rng.normal(0, 0.08, steps).cumsum() + rng.normal(0, 0.55, steps)
    return (slopes * CRACK_STEP).cumsum()


@dataclass(frozen=True)
class Rebar:
    """Parallel bars along ``course`` (0 for u, 1 for v), one of them through the middle of their spall."""

    diameter: float
    spacing: float
    course: int


@dataclass(frozen=True, eq=False)
class Spall:
    """Lost cover inside ``outline``: (K, 2) offsets in (u, v) from ``centre``, in order of angle."""

    host: Face
    centre: tuple[float, float]
    outline: np.ndarray
    rebar: Rebar | None
    substrate: Material | None = None  # what lies under paint or plaster

    @classmethod
    def random(cls, rng: np.random.Generator, host: Face, *, exposes_rebar: bool, scale: float = 1.0) -> Spall:
        """A ragged oval that lies wholly on its host, longer along the member, as its bars are."""
        course = int(np.argmax(host.size))
        breadth = scale * rng.uniform(0.35, 0.7)
        length = breadth * rng.uniform(1.1, 2.2)
        size = np.minimum((breadth, length) if course else (length, breadth), host.size)

        angles = np.linspace(-np.pi, np.pi, SPALL_CORNERS, endpoint=False)
        lobes = np.arange(2, 14)[:, None]
        waves = np.cos(lobes * angles + rng.uniform(0, 2 * np.pi, lobes.shape))
        radii = np.exp((rng.uniform(0, 0.4, lobes.shape) / lobes * waves).sum(axis=0))
        outline = np.stack([np.cos(angles), np.sin(angles)], axis=1) * radii[:, None]
        outline *= size / np.ptp(outline, axis=0)

        u, v = host.low - outline.min(axis=0) + rng.random(2) * (host.size - size)
        rebar = Rebar(float(rng.choice(REBAR_DIAMETERS)), rng.uniform(0.11, 0.16), course)
        return cls(host, (float(u), float(v)), outline, rebar if exposes_rebar else None)

    @property
    def length(self) -> float:
        """The longer side of the enclosing rectangle in (u, v)."""
        return float(np.ptp(self.outline, axis=0).max())

    @property
    def width(self) -> float:
        """The shorter side of the enclosing rectangle in (u, v)."""
        return float(np.ptp(self.outline, axis=0).min())

    @property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The low and high (u, v) corner of all that it paints."""
        return self.centre + self.outline.min(axis=0), self.centre + self.outline.max(axis=0)

    def paint(self, surface: Surface, albedo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The new (3, N) albedo and the (N,) marks."""
        u, v = surface.u - self.centre[0], surface.v - self.centre[1]
        angle, radius = np.arctan2(v, u), np.hypot(u, v)
        corner_u, corner_v = self.outline.T
        reach = np.interp(angle, np.arctan2(corner_v, corner_u), np.hypot(corner_u, corner_v), period=2 * np.pi)
        spalled = radius < reach

        # Light comes from above, so the upper rim overhangs a shadow and the lower one shines.
        rim = ramp(reach - radius, 2 * SPALL_RIM, 0) * (0.55 + 0.9 * np.sin(angle))
        roughness = 0.3 * surface.mottle(0.035) + 0.17 * surface.mottle(0.14)
        bared = self.substrate.albedo(surface) if self.substrate else albedo
        broken = bared * rgb(AGGREGATE) * np.exp(roughness - rim)
        marks = spalled * Mark.SPALL.value

        if self.rebar:
            along, aside = (v, u) if self.rebar.course else (u, v)
            core = radius < REBAR_CORE * reach
            diameter, spacing = self.rebar.diameter, self.rebar.spacing
            off_axis = aside - np.rint(aside / spacing) * spacing
            broken = blend(broken, broken * rgb(RUST_STAIN), core * ramp(np.abs(off_axis), 1.6 * diameter, 0))
            roundness = 1.3 - 0.8 * ramp(np.abs(off_axis - diameter / 6), 0, diameter / 2)
            ribs = 1 - 0.4 * surface.stripes(along, RIB_PITCH, width=RIB_PITCH / 3)
            steel = rgb(RUST) * (roundness * ribs * np.exp(roughness))
            broken = blend(broken, steel, core * surface.line(np.abs(off_axis), diameter))
            marks |= (core & (np.abs(off_axis) < diameter / 2)) * Mark.REBAR.value
        return np.where(spalled, broken, albedo), marks


Defect = Crack | Spall
