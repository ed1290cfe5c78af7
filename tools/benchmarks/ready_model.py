"""Scores a crack model on sets that it was not trained on, and on the facades that its training leaves out."""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from mmseg_shm import Inspector
from mmseg_shm.evaluation.tables import table
from mmseg_shm.evaluation.thin import centre_line_counts, centre_line_f1
from mmseg_shm.imaging.resizing import resize_photo, scaled_size
from mmseg_shm.imaging.skeleton import thinned
from mmseg_shm.io.images import find_images, read_photo

TOLERANCE = 4
HELD_OUT_FACADES = slice(None, None, 5)


def line_scores(find: Callable[[np.ndarray], np.ndarray], folder: Path, split: str, every: int) -> list[str]:
    """With each centre line held to the other mask, and then to the other centre line, as ``test`` does."""
    counts = np.zeros((2, 4))
    for path in find_images(folder / f"{split}_img")[::every]:
        truth, found = read_photo(folder / f"{split}_lab" / f"{path.stem}.png")[..., 0] == 255, find(read_photo(path))
        recalled, right = _distances(found)[thinned(truth)] <= TOLERANCE, _distances(truth)[thinned(found)] <= TOLERANCE
        counts[0] += recalled.sum(), (~recalled).sum(), (~right).sum(), right.sum()
        counts[1] += centre_line_counts(truth, found, TOLERANCE)
    return [
        f"{100 * centre_line_f1(own):.1f} (recall {own[0] / own[:2].sum():.1%}, precision {own[3] / own[2:].sum():.1%})"
        for own in counts
    ]


def _distances(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def length_ratios(inspector: Inspector, paths: list[Path]) -> str:
    def total(factor: float) -> float:
        photos = (resize_photo(photo, scaled_size(photo, factor)) for photo in map(read_photo, paths))
        return (
            sum(defect.length_px.value for photo in photos for defect in inspector(photo).defects if defect.length_px)
            / factor
        )

    native = total(1)
    return ", ".join(f"{total(factor) / native - 1:+.1%}" for factor in (0.5, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="holds deepcrack, uav75 and sound_surfaces")
    parser.add_argument("--model", default="ready")
    parser.add_argument("--split", choices=["train", "test"], default="train", help="choose on train; test once")
    parser.add_argument("--every", type=int, default=1, help="use one DeepCrack photo in this many")
    parser.add_argument("--zoom", action="store_true", help="also shrink and enlarge the photos by two")
    args = parser.parse_args()
    inspector = Inspector(args.model)

    def find(photo: np.ndarray) -> np.ndarray:
        return next(iter(inspector.models.segment(None, photo, None).maps.values())) == 1

    facades = find_images(args.root / "sound_surfaces/facades")[HELD_OUT_FACADES]
    rows = [["pixels marked on sound facades", f"{np.mean([find(read_photo(path)).mean() for path in facades]):.3%}"]]
    for name, every in (("deepcrack", args.every), ("uav75", 1)):
        to_mask, to_line = line_scores(find, args.root / name, args.split, every)
        rows += [[f"{name}: F1 of centre lines near the mask", to_mask], [f"{name}: near the centre line", to_line]]
    for name in ("deepcrack", "uav75") if args.zoom else ():
        paths = find_images(args.root / name / f"{args.split}_img")
        rows.append(
            [f"{name}: length at half and double size", length_ratios(inspector, paths[:: 1 + len(paths) // 40])]
        )
    print(table([args.split, "score"], rows))


if __name__ == "__main__":
    main()
