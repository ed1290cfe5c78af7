"""Validation splits that depend on names and a seed alone, so they are the same on every machine."""

import hashlib
from collections.abc import Iterable

from mmseg_shm.errors import InputError


def held_out(groups: Iterable[str], share: float, seed: int) -> set[str]:
    """``share`` of the distinct groups. Of two or more, each side gets at least one."""
    if not 0 < share < 1:
        raise InputError(f"A validation share of {share} leaves one side empty. Choose one between 0 and 1.")
    ranked = sorted(set(groups), key=lambda name: hashlib.sha256(f"{seed}:{name}".encode(errors="replace")).digest())
    return set(ranked[: min(max(1, round(share * len(ranked))), len(ranked) - 1)])
