"""The editable table that says what each class is and which condition state a size suggests."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.files import read_text
from mmseg_shm.layers import CLEAR, Layer

DEFAULT_RULES = Path(__file__).with_name("rules.yaml")
STATES = ("good", "fair", "poor")
CRACK, SPALL, REBAR, CRACK_OR_SPALL, COMPONENT, OTHER = (
    "crack",
    "spall",
    "rebar",
    "crack_or_spall",
    "component",
    "other",
)
NEGATIONS = ("no", "non", "not", "un")


class Limits(NamedTuple):
    fair_from_mm: float
    poor_above_mm: float = math.inf

    def state(self, millimetres: float) -> str:
        return STATES[2 if millimetres > self.poor_above_mm else int(millimetres >= self.fair_from_mm)]


@dataclass(frozen=True)
class Rules:
    material: str
    limits: Mapping[str, Limits]
    words: Mapping[str, list[str]]
    not_defects: list[str]
    scale_errors: Mapping[str, float]
    tilt_errors: Mapping[str, float]

    def kinds(self, layer: Layer) -> list[str | None]:
        """What each class is; None for one that is neither a defect nor a component."""
        return [
            None if tuple(colour) == CLEAR else self._kind(name.casefold(), layer.name)
            for name, colour in zip(layer.classes, layer.palette, strict=True)
        ]

    def named_kinds(self, layers: Iterable[Layer]) -> list[tuple[str, str | None]]:
        """Each class of each layer in turn, with its kind."""
        return [pair for layer in layers for pair in zip(layer.classes, self.kinds(layer), strict=True)]

    def _kind(self, name: str, layer: str) -> str | None:
        if name in self.not_defects:
            return None
        if layer == COMPONENT:
            return COMPONENT
        if self._is_negated(name):
            return None
        return next((kind for kind, words in self.words.items() if any(word in name for word in words)), OTHER)

    def _is_negated(self, name: str) -> bool:
        """As no_rust, nocrack and uncracked are, but not north_crack."""
        known = tuple(word for words in self.words.values() for word in words)
        rests = (name.removeprefix(negation) for negation in NEGATIONS if name.startswith(negation))
        return any(re.match(r"[\W_]", rest) or rest.startswith(known) for rest in rests)

    def state(self, kind: str, least_mm: float, most_mm: float) -> str | None:
        """Such as "fair", or "fair to poor" where the range spans a limit. None if it rules nothing out."""
        if kind not in self.limits:
            return None
        best, worst = map(self.limits[kind].state, (max(0.0, least_mm), most_mm))
        if most_mm == math.inf and best == STATES[0]:
            return None
        return best if best == worst else f"{best} to {worst}"


def severity(state: str | None) -> int:
    """Higher is worse. A range lies between its ends, and no state at all is lowest."""
    ends = [STATES.index(end) for end in state.split(" to ")] if state else [-1]
    return 3 * (ends[0] + ends[-1]) + ends[-1]


def load_rules(path: Path = DEFAULT_RULES, material: str = "reinforced") -> Rules:
    try:
        table = yaml.safe_load(read_text(path)) or {}
        check_choice("--material", material, table["materials"])
        if unknown := table["materials"][material].keys() - table["kinds"].keys():
            raise ValueError(f"{unknown.pop()} has limits, but is not among the kinds")
        return Rules(
            material,
            {kind: _limits(kind, limits) for kind, limits in table["materials"][material].items()},
            {kind: _words(words) for kind, words in table["kinds"].items()},
            _words(table["not_defects"]),
            {
                source: _fraction(table["scale_errors"][source])
                for source in ("mm_per_px", "distance", "depth", "predicted_depth")
            },
            {source: _size(table["tilt_errors"][source]) for source in ("depth", "predicted_depth")},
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
