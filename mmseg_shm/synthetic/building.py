"""A concrete frame with brick infill, centred on the origin. Its front, with the balconies, faces -y."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise, product

import numpy as np

from mmseg_shm.synthetic.boxes import SIDES, Box, Face, Span, X, Y, around
from mmseg_shm.synthetic.finishes import Finishes
from mmseg_shm.synthetic.materials import Material

SLAB_THICKNESS = 0.22
# How far each part stands out from the walls' plane.
FRAME_RELIEF, PANE_RELIEF, BEAM_RELIEF, COLUMN_RELIEF, SLAB_RELIEF = 0.04, 0.045, 0.08, 0.16, 0.3
WALL_THICKNESS = 0.2
FRAME_WIDTH = 0.1
SILL_HEIGHT, LINTEL_HEIGHT = 0.85, 0.15
WINDOW_ODDS = {Y: 0.92, X: 0.55}  # by the axis that a facade faces: the gables have more blank walls
PARAPET_THICKNESS, PARAPET_HEIGHT = 0.1, 0.95


class Component(IntEnum):
    """Numbered as in QuakeCity's labels, but for the surroundings, which the files give another index."""

    WALL = 0
    BEAM = 1
    COLUMN = 2
    WINDOW_FRAME = 3
    WINDOW_PANE = 4
    BALCONY = 5
    SLAB = 6
    SURROUNDINGS = 7


@dataclass(frozen=True)
class Member:
    """One storey of a column, or one bay of a beam or wall: what gets a damage state of its own."""

    box: Box
    faces: tuple[Face, ...]  # those in plain view from outside; of a wall, its piers
    window: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Building:
    """The dimensions of one building."""

    bays: tuple[int, int]  # along x and y
    bay: float
    storeys: int
    storey: float
    column_width: float
    beam_depth: float
    window_width: float
    balcony_reach: float
    bays_per_balcony: int

    @classmethod
    def random(cls, rng: np.random.Generator) -> Building:
        """Storeys and windows vary little, as in real towns, so that their size tells the distance."""
        return cls(
            bays=(int(rng.integers(4, 8)), int(rng.integers(2, 4))),
            bay=rng.uniform(4.0, 5.2),
            storeys=int(rng.integers(3, 8)),
            storey=rng.uniform(3.0, 3.3),
            column_width=rng.uniform(0.5, 0.7),
            beam_depth=rng.uniform(0.4, 0.55),
            window_width=rng.uniform(1.4, 1.8),
            balcony_reach=rng.uniform(1.1, 1.5),
            bays_per_balcony=int(rng.integers(2, 4)),
        )

    @property
    def height(self) -> float:
        return self.storeys * self.storey + SLAB_THICKNESS

    def facade(self, axis: int, outward: int) -> Face:
        """The plane of the walls on one side, from corner to corner and from the ground to the roof."""
        half_length = self._half(1 - axis)
        low, high = (-half_length, 0.0), (half_length, self.height)
        return Face(Component.WALL, axis, outward, outward * self._half(axis), low, high)

    def members(self, rng: np.random.Generator, finishes: Finishes) -> Iterator[Member]:
        for level in range(self.storeys):
            yield from self._columns(level, finishes.skeleton)
        for axis, outward in product((X, Y), SIDES):
            facade = self.facade(axis, outward)
            for index, (left, right) in enumerate(pairwise(self._column_lines(1 - axis))):
                span = (left + self.column_width / 2, right - self.column_width / 2)
                with_balcony = (axis, outward) == (Y, -1) and index % self.bays_per_balcony == 1
                glazed = with_balcony or rng.random() < WINDOW_ODDS[axis]
                for floor, ceiling in map(self._clear_height, range(self.storeys)):
                    soffit = ceiling - self.beam_depth
                    beam = _mounted(facade, span, (soffit, ceiling), BEAM_RELIEF, finishes.skeleton, Component.BEAM)
                    yield Member(beam, (beam.face(axis, outward),))
                    wall = _mounted(facade, span, (floor, soffit), 0.0, finishes.plaster, Component.WALL)
                    blank = Member(wall, (wall.face(axis, outward),))
                    yield self._with_window(rng, blank, finishes, with_balcony) if glazed else blank

    def shell(self, finishes: Finishes) -> Iterator[Box]:
        """The slabs, the balconies, and a hidden core that casts the walls' shadow. None takes damage."""
        x, y = self._half(X) - WALL_THICKNESS, self._half(Y) - WALL_THICKNESS
        yield Box((-x, -y, 0), (x, y, self.storeys * self.storey), finishes.plaster, Component.WALL)
        x, y = self._half(X) + SLAB_RELIEF, self._half(Y) + SLAB_RELIEF
        for level in range(self.storeys + 1):
            z = level * self.storey
            yield Box((-x, -y, z), (x, y, z + SLAB_THICKNESS), finishes.slab, Component.SLAB)
            if 0 < level < self.storeys:
                yield from self._balconies(z, finishes.balcony)

    def _half(self, axis: int) -> float:
        """From the origin to the walls' plane."""
        return (self.bays[axis] * self.bay + self.column_width) / 2 - COLUMN_RELIEF

    def _column_lines(self, axis: int) -> list[float]:
        return [(line - self.bays[axis] / 2) * self.bay for line in range(self.bays[axis] + 1)]

    def _clear_height(self, level: int) -> Span:
        """From one slab's top to the next one's underside."""
        return level * self.storey + SLAB_THICKNESS, (level + 1) * self.storey

    def _columns(self, level: int, material: Material) -> Iterator[Member]:
        floor, ceiling = self._clear_height(level)
        lines = self._column_lines(X), self._column_lines(Y)
        for centre in product(*lines):
            x, y = (around(middle, self.column_width) for middle in centre)
            box = Box((x[0], y[0], floor), (x[1], y[1], ceiling), material, Component.COLUMN)
            faces = tuple(
                box.face(axis, outward)
                for axis, outward in product((X, Y), SIDES)
                if centre[axis] == outward * lines[axis][-1]
            )
            if faces:
                yield Member(box, faces)

    def _with_window(self, rng: np.random.Generator, wall: Member, finishes: Finishes, door: bool) -> Member:
        """Two panes in a frame, mounted on the wall. A ``door`` reaches down to the floor."""
        (face,) = wall.faces
        (left, floor), (right, soffit) = face.low, face.high
        middle = (left + right) / 2
        u, v = (around(middle, self.window_width), (floor + (0 if door else SILL_HEIGHT), soffit - LINTEL_HEIGHT))
        frame = _mounted(face, u, v, FRAME_RELIEF, finishes.window_frame, Component.WINDOW_FRAME)

        glass = finishes.panes[rng.integers(len(finishes.panes))]
        pane_width, pane_v = ((self.window_width - 3 * FRAME_WIDTH) / 2, (v[0] + FRAME_WIDTH, v[1] - FRAME_WIDTH))
        leaves = (around(middle + side * (pane_width + FRAME_WIDTH) / 2, pane_width) for side in SIDES)
        panes = (_mounted(face, leaf, pane_v, PANE_RELIEF, glass, Component.WINDOW_PANE) for leaf in leaves)
        piers = replace(face, high=(u[0], soffit)), replace(face, low=(u[1], floor))
        return Member(wall.box, piers, (frame, *panes))

    def _balconies(self, z: float, material: Material) -> Iterator[Box]:
        """One storey's balconies, from the second bay on: a row each of floors, fronts and either side."""
        left, right = around(self._column_lines(X)[1] + self.bay / 2, self.bay - self.column_width)
        inner = -self._half(Y) - SLAB_RELIEF
        outer = -self._half(Y) - self.balcony_reach
        floor, rail = z + SLAB_THICKNESS, z + SLAB_THICKNESS + PARAPET_HEIGHT
        count, pitch = len(range(1, self.bays[X], self.bays_per_balcony)), self.bays_per_balcony * self.bay
        for low, high in (
            ((left, outer, z), (right, inner, floor)),
            ((left, outer, floor), (right, outer + PARAPET_THICKNESS, rail)),
            ((left, outer, floor), (left + PARAPET_THICKNESS, -self._half(Y), rail)),
            ((right - PARAPET_THICKNESS, outer, floor), (right, -self._half(Y), rail)),
        ):
            yield Box(low, high, material, Component.BALCONY, count, pitch)


def _mounted(plane: Face, u: Span, v: Span, relief: float, material: Material, label: Component) -> Box:
    """A box that is set into a wall, and stands ``relief`` metres out from its ``plane``."""
    corners = plane.point(u[0], v[0], -WALL_THICKNESS), plane.point(u[1], v[1], relief)
    x, y, z = (sorted(ends) for ends in zip(*corners, strict=True))
    return Box((x[0], y[0], z[0]), (x[1], y[1], z[1]), material, label)
