"""Writes the masks that the ready model is trained on: 0 is background, 1 crack, and 255 unlabelled."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from mmseg_shm.io.images import find_images, read_photo, write_picture
from mmseg_shm.io.labels.yolo import read_yolo
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.layers import UNLABELLED
from mmseg_shm.synthetic.transforms import with_unlabelled_rim

FACADES_HELD_OUT_ONE_IN = 5
LEAST_CONTRAST, CLEAR_CONTRAST = 4, 25  # Grey levels.
LEAST_STRAY_LINE = 30  # Pixels.


def tightened(grey: np.ndarray, outlined: np.ndarray) -> np.ndarray:
    """Labels from an outline that is up to five times as wide as its crack: only what is dark in it is crack."""
    grey = cv2.GaussianBlur(grey, (0, 0), 0.8)
    thickness = 2 * int(cv2.distanceTransform(outlined.view(np.uint8), cv2.DIST_L2, 3).max().clip(max=30))
    darkness = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, _square(thickness + 7))
    near = cv2.dilate(outlined.view(np.uint8), _square(5)) > 0
    darkest = cv2.blur(cv2.dilate(darkness * near, _square(thickness + 5)), (9, 9))
    crack = outlined & (darkness > np.maximum(LEAST_CONTRAST, 0.6 * darkest))
    clearly_bright = (darkest > CLEAR_CONTRAST) & (darkness < 0.25 * darkest) & ~outlined
    unsure = (near & ~clearly_bright) | _stray_lines(grey)
    return with_unlabelled_rim(unsure * np.uint8(UNLABELLED), crack)


def _stray_lines(grey: np.ndarray) -> np.ndarray:
    """Long dark lines. Many photos have finer cracks beside the one that was outlined."""
    darkness = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, _square(7))
    dark = (darkness > max(LEAST_CONTRAST, np.percentile(darkness, 93))).view(np.uint8)
    _, pieces, sizes, _ = cv2.connectedComponentsWithStats(dark)
    is_long = sizes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) >= LEAST_STRAY_LINE
    return cv2.dilate(is_long[pieces.astype(int)] * dark, _square(5)) > 0


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def labels_of(path: Path, source: str) -> np.ndarray:
    photo = read_photo(path)
    blank = np.zeros(photo.shape[:2], np.uint8)
    folder = path.parents[1]
    if source.startswith("crackseg"):
        outlines = read_yolo(folder / "labels" / f"{path.stem}.txt", photo.shape[:2], ["crack"])
        return tightened(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), outlines.classes({0: 0, "crack": 1}) > 0)
    if source.startswith("tiles"):
        return with_unlabelled_rim(blank, read_photo(folder / "labels" / f"{path.stem}.png")[..., 0] > 127)
    if source.startswith("mdmcs"):
        is_red = (read_photo(folder / "masks" / f"{path.stem}.png") == (0, 0, 255)).all(2)
        return with_unlabelled_rim(blank, is_red)
    return blank


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="holds crackseg, tiles, mdmcs and sound_surfaces")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    sources = [f"crackseg/{split}/images" for split in ("train", "valid", "test")]
    sources += ["tiles/images", "mdmcs/images", "sound_surfaces/walls", "sound_surfaces/facades"]
    jobs = []
    for source in sources:
        for number, path in enumerate(find_images(args.root / source)):
            if not (source.endswith("facades") and number % FACADES_HELD_OUT_ONE_IN == 0):
                jobs.append((path, source))

    def write(job: tuple[Path, str]) -> None:
        path, source = job
        write_picture(args.out / source / f"{path.stem}.png", labels_of(path, source))

    map_on_all_cores(write, jobs, "Making masks")


if __name__ == "__main__":
    main()
