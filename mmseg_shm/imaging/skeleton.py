"""Thins a mask to lines of one pixel, and follows them. Pixels are indices into the flattened mask."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components


def _removable() -> list[np.ndarray]:
    """Guo and Hall's two alternating rules (1989), for each pattern of eight neighbours anticlockwise from east."""
    x = [(np.arange(256) >> bit & 1).astype(bool) for bit in (*range(8), 0)]
    crossings = sum(~x[at] & (x[at + 1] | x[at + 2]) for at in (0, 2, 4, 6))
    pairs = np.min([sum(x[at] | x[at + 1] for at in range(first, 8, 2)) for first in (0, 1)], axis=0)
    simple = (crossings == 1) & (pairs >= 2) & (pairs <= 3)
    return [simple & ~((x[1] | x[2] | ~x[7]) & x[0]), simple & ~((x[5] | x[6] | ~x[3]) & x[4])]


REMOVABLE = _removable()


def thin(mask: np.ndarray, pixels: np.ndarray) -> None:
    """Thin, in place, the regions that ``pixels`` lie in. The mask is 0 or 1, with a blank margin.

    scikit-image gives the same lines, but scans the whole photo for each layer of pixels that it peels.
    """
    width, flat = mask.shape[1], mask.ravel()
    around = np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1])
    unsettled, touched_before, turn = pixels, pixels, 0
    while len(unsettled):
        patterns = sum(flat[unsettled + step] << bit for bit, step in enumerate(around))
        removed = unsettled[REMOVABLE[turn % 2][patterns]]
        flat[removed] = 0
        touched = (removed[:, None] + around).ravel()
        # A pixel is settled once both rules have kept it since its neighbours last changed.
        waiting = np.concatenate([touched, unsettled[patterns != 255] if turn == 0 else touched_before])
        unsettled, touched_before, turn = np.unique(waiting[flat[waiting] > 0]), touched, turn + 1


def thinned(masks: np.ndarray) -> np.ndarray:
    """The centre lines of boolean ``masks`` (..., height, width)."""
    padded = np.pad(np.ascontiguousarray(masks), [(0, 0)] * (masks.ndim - 2) + [(1, 1)] * 2)
    thin(padded.view(np.uint8).reshape(-1, padded.shape[-1]), np.flatnonzero(padded))
    return padded[..., 1:-1, 1:-1]


class Chains(NamedTuple):
    """The stretches of a skeleton between its ends and junctions, one after another. A ring ends where it starts."""

    pixels: np.ndarray
    starts: np.ndarray  # Where each chain starts, and then where the last one ends.
    neighbours: np.ndarray  # For each pixel: 1 at a free end, and 3 or more at a junction.


def chains(skeleton: np.ndarray, width: int) -> Chains:
    """``skeleton`` holds sorted pixels of a mask that is ``width`` wide. A lone pixel is in no chain."""
    links = _links(skeleton, width)
    neighbours = np.bincount(links.ravel(), minlength=len(skeleton))
    # With a copy of a junction for each of its links, the graph falls apart into lines and rings.
    originals = _copy_nodes(links, np.flatnonzero(neighbours[links.ravel()] > 2), np.arange(len(skeleton)))
    count, chain_of = connected_components(_graph(links, len(originals)), directed=False)
    has_end = np.zeros(count, bool)
    has_end[chain_of[np.bincount(links.ravel(), minlength=len(originals)) == 1]] = True
    rings, first_links = np.unique(chain_of[links[:, 0]], return_index=True)
    opened = 2 * first_links[~has_end[rings]]
    chain_of = np.concatenate([chain_of, chain_of[links.ravel()[opened]]])
    originals = _copy_nodes(links, opened, originals)

    ends = np.flatnonzero(np.bincount(links.ravel(), minlength=len(originals)) == 1)
    firsts, root = ends[np.unique(chain_of[ends], return_index=True)[1]], len(originals)
    from_root = np.vstack([links, np.column_stack([np.full_like(firsts, root), firsts])])
    order = breadth_first_order(_graph(from_root, root + 1), root, directed=False, return_predecessors=False)[1:]
    order = order[np.argsort(chain_of[order], kind="stable")]
    starts = np.flatnonzero(np.diff(chain_of[order], prepend=-1, append=-1))
    return Chains(skeleton[originals[order]], starts if len(order) else np.zeros(1, int), neighbours[originals[order]])


def _links(skeleton: np.ndarray, width: int) -> np.ndarray:
    """(count, 2) places of neighbouring pixels, without the diagonal ones that a corner already joins."""

    def find(step: int) -> tuple[np.ndarray, np.ndarray]:
        places = np.searchsorted(skeleton, skeleton + step).clip(max=len(skeleton) - 1)
        return places, skeleton[places] == skeleton + step

    (right, has_right), (below, has_below), has_left = find(1), find(width), find(-1)[1]
    found = [(right, has_right), (below, has_below)]
    for step, has_beside in ((width + 1, has_right), (width - 1, has_left)):
        diagonal, has_diagonal = find(step)
        found.append((diagonal, has_diagonal & ~has_beside & ~has_below))
    return np.vstack([np.column_stack([np.flatnonzero(has), other[has]]) for other, has in found]).astype(np.int32)


def _copy_nodes(links: np.ndarray, places: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Gives each of the ``places`` in the flattened ``links`` a new node. Returns every node's original."""
    copied = originals[links.ravel()[places]]
    links.ravel()[places] = len(originals) + np.arange(len(places))
    return np.concatenate([originals, copied])


def _graph(links: np.ndarray, nodes: int) -> coo_array:
    return coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(nodes, nodes))
