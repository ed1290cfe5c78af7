"""Write rendered buildings in the layout of the QuakeCity data set."""

from functools import lru_cache, partial
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from mmseg_shm.datasets.quakecity_format import FARTHEST_DEPTH, IGNORE_COLOURS, IGNORE_INDEX, LAYERS, NEAREST_DEPTH
from mmseg_shm.errors import InputError
from mmseg_shm.io.files import write_text
from mmseg_shm.io.images import write_picture
from mmseg_shm.io.maps import write_mask
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.layers import Colour
from mmseg_shm.synthetic.building import Component
from mmseg_shm.synthetic.defects import Mark
from mmseg_shm.synthetic.flight import Flight
from mmseg_shm.synthetic.output import (
    check_not_negative,
    check_width,
    claim_folder,
    quantised_depth,
    write_photo,
)
from mmseg_shm.synthetic.render import Frame, render
from mmseg_shm.synthetic.shaken_building import ShakenBuilding, split_labels

FLIGHT_NAMES = [f"{letter}{digit}" for letter in ascii_uppercase for digit in range(1, 10)]
MAX_FRAMES = 9999
EXPOSURES = (0.75, 1.25)
FLIGHT_STREAM, FRAME_STREAM = range(2)


class _Photo(NamedTuple):
    flight: int
    frame: int
    labelled: bool

    @property
    def name(self) -> str:
        return f"{FLIGHT_NAMES[self.flight]}{self.frame + 1:04d}.png"


def write_quakecity(
    root: Path, *, flights: int, frames: int, test_flights: int, width: int = 1920, seed: int = 0
) -> None:
    """Render a data set into ``root``, which must be new or empty.

    Args:
        flights: for training, each around a building of its own. They are named A1 to A9, B1 and so on.
        frames: photos of each flight, numbered from 0001 to 9999 at most.
        test_flights: further flights, without labels. The names last for 234 flights in all.
        width: of the 16:9 photos, their labels and their depth.
        seed: with the flight and frame numbers, it alone decides what a frame shows.
    """
    check_width(width)
    check_not_negative(flights=flights, frames=frames, test_flights=test_flights, seed=seed)
    _check_names_suffice(flights + test_flights, frames)
    claim_folder(root)

    photos = [
        _Photo(flight, frame, labelled=flight < flights)
        for flight in range(flights + test_flights)
        for frame in range(frames)
    ]
    map_on_all_cores(partial(_write, root=root, width=width, seed=seed), photos, "Rendering", processes=True)
    # The lists follow the pictures, and the main list comes last: a killed run has nothing to train on.
    for name, labelled in (("test.csv", False), ("train.csv", True)):
        write_text(root / name, "".join(f"{photo.name}\n" for photo in photos if photo.labelled == labelled))


@lru_cache(maxsize=2)
def survey(seed: int, flight: int) -> tuple[ShakenBuilding, Flight]:
    """The building that a flight shows, and the path around it. Flights count from 0."""
    rng = np.random.default_rng([seed, FLIGHT_STREAM, flight])
    site = ShakenBuilding.random(rng)
    return site, Flight.random(rng, site.building)


def label_maps(frame: Frame) -> dict[str, np.ndarray]:
    """Each layer's (H, W) uint8 indices, as the files hold them."""
    components, states = split_labels(frame.labels)
    elsewhere = components == Component.SURROUNDINGS
    return {
        "component": np.where(elsewhere, np.uint8(IGNORE_INDEX), components),
        "crack": (frame.marks & Mark.CRACK.value > 0).view(np.uint8),
        "spall": (frame.marks & Mark.SPALL.value > 0).view(np.uint8),
        "rebar": (frame.marks & Mark.REBAR.value > 0).view(np.uint8),
        "ds": np.where(elsewhere, np.uint8(IGNORE_INDEX), states),
    }


def _write(photo: _Photo, root: Path, width: int, seed: int) -> None:
    site, flight = survey(seed, photo.flight)
    camera = flight.camera(photo.frame, width)
    exposure = np.random.default_rng([seed, FRAME_STREAM, photo.flight, photo.frame]).uniform(*EXPOSURES)
    frame = render(site.seen_from(camera.position), camera, exposure)

    write_photo(root / "image" / photo.name, frame.photo)
    if photo.labelled:
        for layer, indices in label_maps(frame).items():
            write_mask(root / "label" / layer / photo.name, indices, _file_palette(layer))
        depth = quantised_depth(frame.depth, NEAREST_DEPTH, FARTHEST_DEPTH, np.uint8)
        write_picture(root / "label" / "depth" / photo.name, depth)


def _file_palette(layer: str) -> list[Colour]:
    """The layer's colours, and after a stretch of black that of ``IGNORE_INDEX``."""
    palette, black = LAYERS[layer].palette, (0, 0, 0)
    return [*palette, *[black] * (IGNORE_INDEX - len(palette)), IGNORE_COLOURS.get(layer, black)]


def _check_names_suffice(flights: int, frames: int) -> None:
    if flights > len(FLIGHT_NAMES):
        raise InputError(
            f"There are {flights} flights with the test flights, but the names A1 to Z9 last for "
            f"{len(FLIGHT_NAMES)}. Ask for fewer flights with more frames."
        )
    if frames > MAX_FRAMES:
        raise InputError(
            f"frames is {frames}, but four-digit names last for {MAX_FRAMES}. Ask for more flights with fewer frames."
        )
