"""Thins a mask to lines of one pixel, and follows them. Pixels are indices into the flattened mask."""

from collections.abc import Iterator

import numpy as np

Links = dict[int, list[int]]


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


def link(pixels: list[int], width: int) -> Links:
    """Each pixel's neighbours, without the diagonal ones that a corner already leads to."""
    present = set(pixels)
    corners = [(across, down) for across in (-1, 1) for down in (-width, width)]
    return {
        pixel: [pixel + step for step in (1, -1, width, -width) if pixel + step in present]
        + [
            pixel + across + down
            for across, down in corners
            if pixel + across + down in present and pixel + across not in present and pixel + down not in present
        ]
        for pixel in pixels
    }


def paths(links: Links) -> Iterator[list[int]]:
    """Each stretch between ends and junctions once, then each ring, whose last pixel is its first."""
    walked: set[tuple[int, int]] = set()  # The last step of each stretch, backwards.
    on_lines = {pixel for pixel, around in links.items() if len(around) == 2}

    def follow(start: int, second: int) -> list[int]:
        path, before, pixel = [start, second], start, second
        while pixel in on_lines and pixel != start:
            one, other = links[pixel]
            before, pixel = pixel, other if one == before else one
            path.append(pixel)
        on_lines.difference_update(path)
        walked.add((pixel, before))
        return path

    for start in [pixel for pixel in links if pixel not in on_lines]:
        yield from (follow(start, second) for second in links[start] if (start, second) not in walked)
    while on_lines:
        yield follow(start := min(on_lines), links[start][0])
