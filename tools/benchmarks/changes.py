"""Takes real photos again from elsewhere, with some cracks changed, and prints how often ``compare`` is right."""

import argparse
import csv
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from mmseg_shm.cli.app import main as mmseg_shm
from mmseg_shm.evaluation.tables import table
from mmseg_shm.imaging.skeleton import thinned
from mmseg_shm.io.images import find_images, read_photo, write_picture

# What is done to a crack, and what compare should call it.
EXPECTED = {"none": "unchanged", "lengthened": "grown", "widened": "grown", "added": "new", "removed": "gone"}
LEAST_LENGTH = 150

Shot = tuple[np.ndarray, np.ndarray]  # A photo and its mask.


def without(shot: Shot, part: np.ndarray) -> Shot:
    """Covers ``part`` with the surface from beside it, whose grain painting over would lose."""
    photo, mask = shot[0].copy(), shot[1]
    cracks, covered = (cv2.dilate(one.view(np.uint8), np.ones((7, 7), np.uint8)) > 0 for one in (mask, part))
    covered &= part | ~mask
    for step in (25, 50, 90, 140):
        for shift in ((step, step), (-step, step), (step, -step), (-step, -step)):
            is_sound = covered & ~np.roll(cracks, shift, (0, 1))
            photo[is_sound], covered = np.roll(shot[0], shift, (0, 1))[is_sound], covered & ~is_sound
    return photo, mask & ~part


def widened(shot: Shot, crack: np.ndarray) -> Shot:
    """Stretches the photo by half across the crack's centre line, and fades that out beside it."""
    line = thinned(crack)
    distance, nearest = cv2.distanceTransformWithLabels(
        (~line).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    here = np.indices(line.shape).transpose(1, 2, 0)
    foot, half = np.argwhere(line)[nearest.astype(int) - 1], crack.sum() / line.sum() / 2 + 1
    wanted = np.interp(distance, [0, 1.5 * half, 4 * half, 1e4], [0, half, 4 * half, 1e4])
    shrunk: np.ndarray = wanted / np.maximum(distance, 1e-6)
    source = foot + (here - foot) * shrunk[..., None]
    y, x = source.astype(np.float32).transpose(2, 0, 1)
    return cv2.remap(shot[0], x, y, cv2.INTER_LINEAR), cv2.remap(shot[1].view(np.uint8), x, y, cv2.INTER_NEAREST) > 0


def before_and_after(shot: Shot, crack: np.ndarray, change: str) -> tuple[Shot, Shot]:
    if change == "lengthened":
        line = np.argwhere(thinned(crack))
        axis = int(line.std(0).argmax())
        return without(shot, crack & (np.indices(crack.shape)[axis] > np.quantile(line[:, axis], 0.8))), shot
    if change == "added":
        return without(shot, crack), shot
    if change == "removed":
        return shot, without(shot, crack)
    return shot, widened(shot, crack) if change == "widened" else shot


def retaken(shot: Shot, rng: np.random.Generator) -> Shot:
    """From up to 20 degrees aside, turned by as much, up to 1.5 times nearer or farther, and in other light."""
    height, width = shot[1].shape
    lens = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    aside = np.radians(rng.uniform(0, 20)) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    turn = cv2.Rodrigues(np.array([aside.real, aside.imag, np.radians(rng.uniform(-20, 20))]))[0]
    turn[:, 2] = 0, 0, 1  # The camera looks at the same point.
    warp = np.diag([zoom := 1.5 ** rng.uniform(-1, 1), zoom, 1]) @ lens @ turn @ np.linalg.inv(lens)
    size = round(zoom * width), round(zoom * height)
    photo = cv2.warpPerspective(shot[0], warp, size, borderValue=shot[0].mean((0, 1)).tolist()) / 255
    light = rng.uniform(0.7, 1.15) * np.linspace(1, rng.uniform(0.7, 1.1), size[0])[:, None]
    photo = 255 * light * photo ** rng.uniform(0.8, 1.25) + rng.normal(0, 2, photo.shape)
    return photo.clip(0, 255).astype(np.uint8), cv2.warpPerspective(shot[1] * np.uint8(255), warp, size) > 100


def write_pairs(photos: Path, masks: Path, folder: Path, count: int, seed: int) -> dict[str, str]:
    """Returns the change of each pair's longest crack. The later photos have other names."""
    rng, changes = np.random.default_rng(seed), dict[str, str]()
    # DeepCrack's x-1.jpg and x-2.jpg are overlapping crops of one photo.
    sources = {path.stem.partition("-")[0]: path for path in find_images(photos)}
    for path in rng.permutation(np.array(list(sources.values()))):
        mask = read_photo(masks / f"{path.stem}.png")[..., 0] == 255
        pieces = cv2.connectedComponents(cv2.dilate(mask.view(np.uint8), np.ones((9, 9), np.uint8)))[1].astype(int)
        lengths = np.bincount(pieces[thinned(mask)], minlength=1)
        if lengths.max() < LEAST_LENGTH or len(changes) == count:
            continue
        changes[name := str(len(changes))] = list(EXPECTED)[len(changes) % len(EXPECTED)]
        before, after = before_and_after((read_photo(path), mask), mask & (pieces == lengths.argmax()), changes[name])
        for side, (photo, own) in (("earlier", before), ("later", retaken(after, rng))):
            write_picture(folder / side / f"photos/{side}-{name}.jpg", photo, cv2.IMWRITE_JPEG_QUALITY, 85)
            write_picture(folder / side / f"masks/{side}-{name}.png", own * np.uint8(255))
    return changes


def score(changes: dict[str, str], rows: list[dict[str, str]]) -> str:
    called: dict[str, list[str]] = {name: [] for name in changes}
    strangers = 0
    for row in rows:
        names = {Path(row[key]).stem.partition("-")[2] for key in ("photo", "earlier_photo") if row[key]}
        strangers += len(names) > 1
        called[min(names)].append(row["change"])
    done = Counter(changes.values())
    found = Counter(change for name, change in changes.items() if EXPECTED[change] in called[name])
    rest = [one for name, change in changes.items() if change == "none" for one in called[name] if one != "not_seen"]
    lines = [[change, str(done[change]), str(found[change])] for change in EXPECTED if change != "none"]
    return (
        f"{table(['crack', 'pairs', 'found'], lines)}\n"
        f"{len(rest) - rest.count('unchanged')} of {len(rest)} findings in unchanged pairs were called changed.\n"
        f"{strangers} rows pair photos of different sources."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("masks", type=Path, help="255 where a crack is")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the photos and the results")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        changes = write_pairs(args.photos, args.masks, folder, args.count, args.seed)
        for side in (folder / "earlier", folder / "later"):
            mmseg_shm(["inspect", f"{side}/photos", f"--masks={side}/masks", "--class=crack=255", f"--out={side}/out"])
        mmseg_shm(["compare", f"{folder}/earlier/out", f"{folder}/later/out", f"--out={folder}/changes"])
        with (folder / "changes/changes.csv").open(encoding="utf-8-sig") as file:
            print(score(changes, list(csv.DictReader(file))))


if __name__ == "__main__":
    main()
