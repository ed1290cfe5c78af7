"""A building after an earthquake, in its landscape, as scenes for the renderer."""

from dataclasses import dataclass, replace

import numpy as np

from mmseg_shm.synthetic.boxes import Box, Z
from mmseg_shm.synthetic.building import Building, Component, Member
from mmseg_shm.synthetic.camera import Point
from mmseg_shm.synthetic.daylight import Daylight
from mmseg_shm.synthetic.defects import Defect
from mmseg_shm.synthetic.finishes import Finishes
from mmseg_shm.synthetic.landscape import landscape
from mmseg_shm.synthetic.quake_damage import damage_state, hinge_damage, infill_damage
from mmseg_shm.synthetic.render import Scene

# Frames are designed so that their stiff infill fails first.
DEMAND_OFFSET = {Component.WALL: 0.0, Component.COLUMN: -0.03, Component.BEAM: -0.2}
DEMAND_SCATTER = 0.33
RELIEF_AT_ROOF = 0.45  # the storey shear, and with it the demand, falls with height


@dataclass(frozen=True)
class ShakenBuilding:
    """Each box's label holds its component and its damage state: ``split_labels`` parts them."""

    building: Building
    members: tuple[tuple[Member, tuple[Defect, ...]], ...]
    backdrop: tuple[Box, ...]  # all that takes no damage
    daylight: Daylight

    @classmethod
    def random(cls, rng: np.random.Generator) -> ShakenBuilding:
        building, finishes = Building.random(rng), Finishes.random(rng)
        demand_at_ground = rng.uniform(0.3, 0.55)
        members = []
        for member in building.members(rng, finishes):
            demand = demand_at_ground - RELIEF_AT_ROOF * member.box.low[Z] / building.height
            demand += rng.normal(DEMAND_OFFSET[Component(member.box.label)], DEMAND_SCATTER)
            members.append(_shaken(rng, member, demand, finishes))
        shell = (replace(box, casts_shadow=True) for box in building.shell(finishes))
        backdrop = (*shell, *landscape(rng, Component.SURROUNDINGS))
        return cls(building, tuple(members), backdrop, Daylight.random(rng))

    def seen_from(self, position: Point) -> Scene:
        """The scene without the members on the far sides, which would double the time to render it."""
        boxes, defects = list(self.backdrop), list[Defect]()
        for member, its_defects in self.members:
            if any(face.is_turned_to(position) for face in member.faces):
                boxes += (member.box, *member.window)
                defects += its_defects
        return Scene(tuple(boxes), tuple(defects), self.daylight, Component.SURROUNDINGS)


def split_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ``Component`` and the ``DamageState`` of each pixel."""
    states, components = np.divmod(labels, len(Component))
    return components, states


def _shaken(
    rng: np.random.Generator, member: Member, demand: float, finishes: Finishes
) -> tuple[Member, tuple[Defect, ...]]:
    """The member with its damage state in its label, and the defects that earned it."""
    if member.box.label == Component.WALL:
        defects = tuple(infill_damage(rng, member.faces, demand, finishes.brick))
    else:
        defects = tuple(d for face in member.faces for d in hinge_damage(rng, face, demand, finishes.concrete))
    label = member.box.label + len(Component) * damage_state(defects)
    return replace(member, box=replace(member.box, label=label)), defects
