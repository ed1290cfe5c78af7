"""The weights that belong to one list of classes, and how they carry over to another."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mmseg_shm.weights.renaming import StateDict


class Rows(NamedTuple):
    """Along ``axis``, a weight has ``before`` rows that are no class's, then ``each`` for a class, then ``after``."""

    axis: int = 0
    before: int = 0
    each: int = 1
    after: int = 0


MTI_NET = r"(scales\.\d\.predict\.0|aggregate\.0\.predict)\."
# Without kept classes, these start afresh.
CLASSIFIER = re.compile(r"^(cls_embed|refinement)\.")


def without_classifier(weights: StateDict) -> StateDict:
    return {key: tensor for key, tensor in weights.items() if not CLASSIFIER.match(key.removeprefix("decode_head."))}


def with_kept_classes(trained: StateDict, fresh: StateDict, kept: Sequence[int | None]) -> StateDict:
    """A head's ``trained`` weights. ``kept`` has each new class's old place, or None for one that starts ``fresh``."""
    weights = dict(trained)
    for key in trained.keys() & fresh.keys():
        if key == "query_embed.weight":  # More classes may need more queries.
            weights[key] = fresh[key].clone()
            weights[key][: len(trained[key])] = trained[key][: len(fresh[key])]
        elif rows := _rows_of(key, fresh):
            weights[key] = fresh[key].clone()
            old, new = trained[key].movedim(rows.axis, 0), weights[key].movedim(rows.axis, 0)
            if len(new) != rows.before + rows.each * len(kept) + rows.after:  # One of MTI-Net's several layers.
                weights[key] = trained[key]
                continue
            new[: rows.before], new[len(new) - rows.after :] = old[: rows.before], old[len(old) - rows.after :]
            for place, old_place in enumerate(kept):
                if old_place is not None:
                    start, old_start = (rows.before + rows.each * one for one in (place, old_place))
                    new[start : start + rows.each] = old[old_start : old_start + rows.each]
    return weights


def _rows_of(key: str, head: StateDict) -> Rows | None:
    if key.startswith("cls_embed."):  # MaskFormer's ends in "no object". The light head's has 2x2 pixels.
        return Rows(after=1) if "query_embed.weight" in head else Rows(each=4)
    if key == "refinement.0.conv.weight":  # It reads the photo's three colours, then the scores.
        return Rows(axis=1, before=3)
    return Rows() if re.match(rf"refinement\.3\.|{MTI_NET}", key) else None
