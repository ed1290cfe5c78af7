"""The editable table that says which condition state a size suggests."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.io.files import read_text
from mmseg_shm.kinds import KINDS, KindChoices, choices_from_words

DEFAULT_RULES = Path(__file__).with_name("rules.yaml")
SCALE_SOURCES = ("mm_per_px", "distance", "depth", "predicted_depth")
STATES = ("good", "fair", "poor")
CONFIRMED_STATES = (*STATES, "severe")  # Only a person may give the worst.


class Limits(NamedTuple):
    fair_from_mm: float
    poor_above_mm: float = math.inf

    def state(self, millimetres: float) -> str:
        return STATES[2 if millimetres > self.poor_above_mm else int(millimetres >= self.fair_from_mm)]


@dataclass(frozen=True)
class Rules:
    material: str
    limits: Mapping[str, Limits]
    scale_errors: Mapping[str, float]
    tilt_errors: Mapping[str, float]
    choices: KindChoices

    def state(self, kind: str, least_mm: float, most_mm: float) -> str | None:
        """Such as "fair", or "fair to poor" where the range spans a limit. None if it rules nothing out."""
        if kind not in self.limits:
            return None
        best, worst = map(self.limits[kind].state, (max(0.0, least_mm), most_mm))
        if most_mm == math.inf and best == STATES[0]:
            return None
        return best if best == worst else f"{best} to {worst}"


def severity(state: str | None) -> int:
    """Higher is worse. Ranges go by their better end first, and no state at all is lowest."""
    ends = [CONFIRMED_STATES.index(end) for end in state.split(" to ")] if state else [-1]
    return len(CONFIRMED_STATES) * ends[0] + ends[-1]


def load_rules(
    path: Path = DEFAULT_RULES, material: str = "reinforced", kinds: Mapping[str, str] | None = None
) -> Rules:
    """``kinds`` are those of ``--kind``."""
    try:
        table = yaml.safe_load(read_text(path)) or {}
        check_choice("--material", material, table["materials"])
        words = {kind: _words(own) for kind, own in (table.get("kinds") or {}).items()}
        if unknown := table["materials"][material].keys() - {*KINDS, *words}:
            raise ValueError(f"{unknown.pop()} has limits, but is not among the kinds")
        return Rules(
            material,
            {kind: _limits(kind, limits) for kind, limits in table["materials"][material].items()},
            {source: _fraction(table["scale_errors"][source]) for source in SCALE_SOURCES},
            {source: _size(table["tilt_errors"][source]) for source in ("depth", "predicted_depth")},
            choices_from_words(kinds or {}, words, _words(table.get("not_defects") or [])),
        )
    except (AttributeError, KeyError, TypeError, ValueError, yaml.YAMLError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(f"{path} is not a table of rules: {cause}. Start from inspect --print-rules.") from error


def _limits(kind: str, given: Mapping[str, Any]) -> Limits:
    if unknown := given.keys() - set(Limits._fields):
        known = " and ".join(Limits._fields)
        raise ValueError(f"{kind} has {unknown.pop()}, but the limits are {known}, and decimals take a point")
    limits = Limits(**{name: _size(value) for name, value in given.items()})
    if limits.poor_above_mm < limits.fair_from_mm:
        raise ValueError(f"a {kind} would be poor before it is fair")
    return limits


def _size(value: Any) -> float:
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{value} is not a number from 0 up")
    return float(value)


def _fraction(value: Any) -> float:
    if _size(value) >= 1:
        raise ValueError(f"a scale error of {value} is not below 1; 10% is 0.1")
    return float(value)


def _words(words: Any) -> list[str]:
    return [str(word).casefold() for word in ([words] if isinstance(words, str) else words)]
