"""What an earthquake does to walls, beams and columns, and the damage state that an inspector gives them.

``demand`` is how hard a member was shaken: below 0 it stays sound, and near 1 it is wrecked.
Cracks are listed after spalls, so that a crack shows wherever it is labelled.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np

from mmseg_shm.synthetic.boxes import Face
from mmseg_shm.synthetic.defects import Crack, Defect, Spall
from mmseg_shm.synthetic.materials import Material

# The demands from which each kind of damage appears.
CRACKING, CROSSING, SPALLING, CRUSHING = 0.0, 0.15, 0.35, 0.6
CRACK_WIDTHS = (0.015, 0.045)  # at demands 0 and 1; gaping, so that small pictures still show them
HINGE_LENGTH = 1.2  # a beam or column yields within this of a joint
SEVERE_SPALL_LENGTH = 1.5


class DamageState(IntEnum):
    """Numbered as in QuakeCity's labels."""

    UNDAMAGED = 0
    LIGHT = 1
    MODERATE = 2
    SEVERE = 3


def damage_state(defects: Sequence[Defect]) -> DamageState:
    """Light for cracks alone, moderate for a spall, severe for bare rebar or a very large spall."""
    spalls = [defect for defect in defects if isinstance(defect, Spall)]
    if any(spall.rebar or spall.length >= SEVERE_SPALL_LENGTH for spall in spalls):
        return DamageState.SEVERE
    if spalls:
        return DamageState.MODERATE
    return DamageState.LIGHT if defects else DamageState.UNDAMAGED


def infill_damage(rng: np.random.Generator, piers: Sequence[Face], demand: float, brick: Material) -> Iterator[Defect]:
    """Fallen plaster and shear cracks on the ``piers``: the stretches of a wall beside its window."""
    if demand > SPALLING:
        scale = 2.2 if demand > CRUSHING else 1.0
        spall = Spall.random(rng, piers[int(rng.integers(len(piers)))], exposes_rebar=False, scale=scale)
        yield replace(spall, substrate=brick)
    for pier in piers:
        yield from _shear_cracks(rng, pier, demand)


def hinge_damage(rng: np.random.Generator, face: Face, demand: float, concrete: Material) -> Iterator[Defect]:
    """Lost cover at one or both ends of a beam or column, and shear cracks there."""
    hinges = _ends(face)
    spalled = int(demand > SPALLING) + int(demand > rng.uniform(CRUSHING, 1.0))
    for end in rng.permutation(2)[:spalled]:
        spall = Spall.random(rng, hinges[end], exposes_rebar=demand > CRUSHING, scale=0.6 + 1.2 * demand)
        yield replace(spall, substrate=concrete)
    for hinge in hinges:
        yield from _shear_cracks(rng, hinge, demand - rng.uniform(0, CROSSING))


def _shear_cracks(rng: np.random.Generator, face: Face, demand: float) -> Iterator[Crack]:
    """One diagonal, and the other once the shaking has reversed hard enough: an X."""
    diagonals = np.array([[(0, 0), (1, 1)], [(0, 1), (1, 0)]])
    for corners in rng.permutation(diagonals)[: int(demand > CRACKING) + int(demand > CROSSING)]:
        shortfall = rng.uniform(0, 0.3 - 0.2 * min(demand, 1.0), corners.shape)
        ends = face.low + np.abs(corners - shortfall) * face.size
        yield Crack.between(rng, face, ends, rng.uniform(0.7, 1.0) * np.interp(demand, (0, 1), CRACK_WIDTHS))


def _ends(face: Face) -> tuple[Face, Face]:
    (left, bottom), (right, top) = face.low, face.high
    return (
        replace(face, high=(min(right, left + HINGE_LENGTH), min(top, bottom + HINGE_LENGTH))),
        replace(face, low=(max(left, right - HINGE_LENGTH), max(bottom, top - HINGE_LENGTH))),
    )
