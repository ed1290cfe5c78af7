"""Measures each photo's longest real crack again, at half size and under other masks, and counts the agreements."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from widths import LAYER

from mmseg_shm.evaluation.tables import table
from mmseg_shm.imaging.skeleton import thinned
from mmseg_shm.inspection.gauge import Gauge
from mmseg_shm.inspection.rules import load_rules
from mmseg_shm.io.camera import Camera
from mmseg_shm.io.images import find_images, read_photo
from mmseg_shm.io.progress import map_on_all_cores

RULES = load_rules()
VARIANTS = ("half size", "thinned mask", "thickened mask")


def intervals(photo: np.ndarray, mask: np.ndarray, mm_per_px: float = 1.0) -> np.ndarray:
    """The least and the most of the mean width, and of the greatest."""
    found = Gauge(RULES, mm_per_px, min_area=4).inspect(photo, Camera(), [LAYER], {LAYER.name: mask.view(np.uint8)})
    crack = max(found.defects, key=lambda defect: len(defect.region.pixels))
    mean = crack.width_above_mm or 0, crack.width_below_mm or np.inf
    if width := crack.width_mm:
        mean = width.value - width.error, width.value + width.error
    return np.array([mean, (crack.rated_from_mm or 0, crack.rated_to_mm or np.inf)])


def agreements(photo: np.ndarray, whole_mask: np.ndarray) -> np.ndarray:
    pieces = cv2.connectedComponents(whole_mask.view(np.uint8))[1].astype(int)
    mask = pieces == np.bincount(pieces[thinned(whole_mask)]).argmax()
    halves = [
        cv2.resize(one, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for one in (photo, mask * np.uint8(255))
    ]
    first = intervals(photo, mask)
    others = [
        intervals(halves[0], halves[1] > 0, 2),
        intervals(photo, thinned(mask).copy()),
        intervals(photo, cv2.dilate(mask.view(np.uint8), np.ones((9, 9), np.uint8))),
    ]
    return np.array([(other[:, 0] <= first[:, 1]) & (first[:, 0] <= other[:, 1]) for other in others])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("masks", type=Path, help="255 where a crack is")
    args = parser.parse_args()

    def one(path: Path) -> np.ndarray:
        return agreements(read_photo(path), read_photo(args.masks / f"{path.stem}.png")[..., 0] == 255)

    shares = np.mean(map_on_all_cores(one, find_images(args.photos), "Measuring"), axis=0)
    rows = [[name, *(f"{share:.1%}" for share in own)] for name, own in zip(VARIANTS, shares, strict=True)]
    print(table(["the intervals overlap", "mean width", "greatest width"], rows))


if __name__ == "__main__":
    main()
