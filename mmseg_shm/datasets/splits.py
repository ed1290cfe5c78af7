"""Validation splits that depend on names and a seed alone, so they are the same on every machine."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from mmseg_shm.errors import InputError, check_choice


@dataclass(frozen=True)
class Split:
    """``train`` and ``val`` are the two sides of a list; ``trainval`` and ``test`` are whole lists."""

    name: str
    val_share: float
    seed: int

    def __post_init__(self) -> None:
        check_choice("split", self.name, ("train", "val", "trainval", "test"))
        if not 0 < self.val_share < 1:
            raise InputError(f"A val_share of {self.val_share} leaves one side empty. Choose one between 0 and 1.")

    @property
    def is_test(self) -> bool:
        return self.name == "test"

    def select[Item](self, items: Sequence[Item], group_of: Callable[[Item], str]) -> list[Item]:
        """This side's items, in order. The items of a group stay together."""
        if self.name not in ("train", "val"):
            return list(items)
        validation = self._held_out(map(group_of, items))
        return [item for item in items if (group_of(item) in validation) == (self.name == "val")]

    def _held_out(self, groups: Iterable[str]) -> set[str]:
        """Of two or more groups, each side gets at least one."""
        ranked = sorted(set(groups), key=lambda group: seeded_rank(self.seed, group))
        return set(ranked[: min(max(1, round(self.val_share * len(ranked))), len(ranked) - 1)])


def seeded_rank(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode(errors="replace")).digest()
