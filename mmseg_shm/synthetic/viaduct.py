"""A Japanese rigid-frame railway viaduct in its landscape. It runs along x, centred on the origin."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from mmseg_shm.synthetic.boxes import SIDES, Box, Face, Span, X, Y, Z, around
from mmseg_shm.synthetic.daylight import Daylight
from mmseg_shm.synthetic.defects import Crack, Defect, Spall
from mmseg_shm.synthetic.landscape import landscape
from mmseg_shm.synthetic.materials import Concrete, Material, Speckled
from mmseg_shm.synthetic.render import Scene

BAYS_EACH_WAY = 40
DAMAGED_BAYS = range(-2, 2)  # the stretch under inspection; bay i starts at column i
SLAB_THICKNESS = 0.3
PARAPET_THICKNESS = 0.18
BED_THICKNESS = 0.12
TRACK_OFFSET = 2.1
GAUGE = 1.435
RAIL_WIDTH, RAIL_HEIGHT = 0.13, 0.17
SLEEPER_LENGTH, SLEEPER_WIDTH, SLEEPER_HEIGHT, SLEEPER_PITCH = 2.0, 0.2, 0.02, 0.8
POLE_WIDTH, POLE_HEIGHT = 0.3, 7.0
WIRE_WIDTH, WIRE_HEIGHT = 0.05, 6.0


class Component(IntEnum):
    """Numbered as in Tokaido's labels. Its eighth class, "other", does not occur."""

    NON_BRIDGE = 1
    SLAB = 2
    BEAM = 3
    COLUMN = 4
    NON_STRUCTURAL = 5
    RAIL = 6
    SLEEPER = 7


@dataclass(frozen=True)
class Viaduct:
    """The dimensions of one viaduct."""

    bay: float  # from column to column along the line
    row_offset: float  # from the centre line to a row of columns
    half_width: float  # from the centre line to the slab's edge
    soffit: float  # the height of the slab's underside
    column_width: float
    beam_depth: float
    parapet_height: float
    bays_per_pole: int

    @classmethod
    def random(cls, rng: np.random.Generator) -> Viaduct:
        return cls(
            bay=rng.uniform(5.5, 8.0),
            row_offset=rng.uniform(2.6, 3.2),
            half_width=rng.uniform(5.0, 5.7),
            soffit=rng.uniform(5.5, 9.0),
            column_width=rng.uniform(0.75, 1.05),
            beam_depth=rng.uniform(0.85, 1.2),
            parapet_height=rng.uniform(0.7, 1.2),
            bays_per_pole=int(rng.integers(3, 5)),
        )

    @property
    def deck(self) -> float:
        """The height of the slab's top."""
        return self.soffit + SLAB_THICKNESS

    @property
    def beam_width(self) -> float:
        return 0.8 * self.column_width

    def scene(self, rng: np.random.Generator) -> Scene:
        """This viaduct with random materials, damage, surroundings and weather."""
        concrete = Concrete.random(rng)
        across = around(0, 2 * self.half_width)
        slab = self._continuous(across, (self.soffit, self.deck), concrete, Component.SLAB)
        structure = [slab, *self._frame(concrete), *self._parapets(concrete), *self._poles(rng)]
        boxes = (
            *(replace(box, casts_shadow=True) for box in structure),
            *self._wires(),
            *self._tracks(rng),
            *landscape(rng, Component.NON_BRIDGE),
        )
        return Scene(boxes, self._damage(rng), Daylight.random(rng), Component.NON_BRIDGE, roof=slab)

    def _continuous(self, y: Span, z: Span, material: Material, label: Component) -> Box:
        """A member as long as the viaduct."""
        end = BAYS_EACH_WAY * self.bay
        return Box((-end, y[0], z[0]), (end, y[1], z[1]), material, label)

    def _repeated(self, width: float, pitch: float, y: Span, z: Span, material: Material, label: Component) -> Box:
        """A member every ``pitch`` metres, one of them at x = 0."""
        each_way = int(BAYS_EACH_WAY * self.bay / pitch)
        x = around(-each_way * pitch, width)
        return Box((x[0], y[0], z[0]), (x[1], y[1], z[1]), material, label, 2 * each_way + 1, pitch)

    def _frame(self, concrete: Concrete) -> Iterator[Box]:
        beam_z = (self.soffit - self.beam_depth, self.soffit)
        between_rows = around(0, 2 * self.row_offset)
        yield self._repeated(self.beam_width, self.bay, between_rows, beam_z, concrete, Component.BEAM)
        for side in SIDES:
            row = side * self.row_offset
            yield self._continuous(around(row, self.beam_width), beam_z, concrete, Component.BEAM)
            y = around(row, self.column_width)
            yield self._repeated(self.column_width, self.bay, y, (0, self.soffit), concrete, Component.COLUMN)

    def _parapets(self, concrete: Concrete) -> Iterator[Box]:
        panels = replace(concrete, weathering=concrete.weathering + 0.3, panel=(1.0, 100.0))
        for side in SIDES:
            # Set back from the edge, so that the slab shows as a ledge.
            y = around(side * (self.half_width - PARAPET_THICKNESS), PARAPET_THICKNESS)
            z = (self.deck, self.deck + self.parapet_height)
            yield self._continuous(y, z, panels, Component.NON_STRUCTURAL)

    def _poles(self, rng: np.random.Generator) -> Iterator[Box]:
        """Portals of two poles and a crossbar."""
        grey = rng.uniform(0.15, 0.4)
        steel = Speckled((grey, 1.05 * grey, 1.1 * grey))
        offset = self.half_width - 2 * PARAPET_THICKNESS - POLE_WIDTH / 2
        pitch, top = self.bays_per_pole * self.bay, self.deck + POLE_HEIGHT
        for side in SIDES:
            y = around(side * offset, POLE_WIDTH)
            yield self._repeated(POLE_WIDTH, pitch, y, (self.deck, top), steel, Component.NON_STRUCTURAL)
        z = around(self.deck + WIRE_HEIGHT + POLE_WIDTH / 3, 2 * POLE_WIDTH / 3)
        yield self._repeated(POLE_WIDTH / 2, pitch, around(0, 2 * offset), z, steel, Component.NON_STRUCTURAL)

    def _wires(self) -> Iterator[Box]:
        copper = Speckled((0.05, 0.055, 0.05))
        for side in SIDES:
            y, z = around(side * TRACK_OFFSET, WIRE_WIDTH), around(self.deck + WIRE_HEIGHT, WIRE_WIDTH)
            yield self._continuous(y, z, copper, Component.NON_STRUCTURAL)

    def _tracks(self, rng: np.random.Generator) -> Iterator[Box]:
        stone, pale, rust = rng.uniform(0.09, 0.17), rng.uniform(0.3, 0.48), rng.uniform(0.05, 0.1)
        ballast = Speckled((1.12 * stone, stone, 0.88 * stone), grain=0.09, contrast=0.55)
        precast = Speckled((1.05 * pale, pale, 0.9 * pale))
        steel = Speckled((rust, 0.55 * rust, 0.4 * rust), contrast=0.15)
        bed_z = (self.deck, self.deck + BED_THICKNESS)
        sleeper_z = (bed_z[1], bed_z[1] + SLEEPER_HEIGHT)
        rail_z = (sleeper_z[1], sleeper_z[1] + RAIL_HEIGHT)

        # Tokaido has no class for the track bed.
        yield self._continuous(around(0, 2 * TRACK_OFFSET + SLEEPER_LENGTH + 1), bed_z, ballast, Component.SLAB)
        for track in (-TRACK_OFFSET, TRACK_OFFSET):
            y = around(track, SLEEPER_LENGTH)
            yield self._repeated(SLEEPER_WIDTH, SLEEPER_PITCH, y, sleeper_z, precast, Component.SLEEPER)
            for side in SIDES:
                y = around(track + side * (GAUGE + RAIL_WIDTH) / 2, RAIL_WIDTH)
                yield self._continuous(y, rail_z, steel, Component.RAIL)

    def _exposed_faces(self) -> Iterator[Face]:
        """The parts of the columns, beams and slab that no other member covers, in the damaged bays."""
        beam_z = (self.soffit - self.beam_depth, self.soffit)
        between_columns = around(0, 2 * self.row_offset - self.column_width)
        for bay in DAMAGED_BAYS:
            x = bay * self.bay
            span = around(x + self.bay / 2, self.bay - self.column_width)
            yield from _faces(Component.BEAM, around(x, self.beam_width), between_columns, beam_z, [X])
            yield Face(Component.SLAB, Z, -1, self.soffit, *zip(span, between_columns, strict=True))
            for row in (-self.row_offset, self.row_offset):
                yield from _faces(Component.BEAM, span, around(row, self.beam_width), beam_z, [Y])
                shaft = around(x, self.column_width), around(row, self.column_width), (0.2, beam_z[0])
                yield from _faces(Component.COLUMN, *shaft, [X, Y])

    def _damage(self, rng: np.random.Generator) -> tuple[Defect, ...]:
        faces = list(self._exposed_faces())
        decay = rng.uniform(0.7, 1.3)
        cracks = [Crack.random(rng, face) for face in faces for _ in range(rng.poisson(1.5 * decay))]
        # At most one spall to a face, so that each keeps its size; every other one is down to the bars.
        spalled = rng.permutation(len(faces))[: round(0.6 * decay * len(faces))]
        spalls = [Spall.random(rng, faces[face], exposes_rebar=i % 2 == 0) for i, face in enumerate(spalled)]
        return (*cracks, *spalls)


def _faces(label: Component, x: Span, y: Span, z: Span, axes: list[int]) -> Iterator[Face]:
    """Both upright faces normal to each of ``axes``."""
    for axis in axes:
        offsets, u = (x, y) if axis == X else (y, x)
        for outward, offset in zip(SIDES, offsets, strict=True):
            yield Face(label, axis, outward, offset, (u[0], z[0]), (u[1], z[1]))
