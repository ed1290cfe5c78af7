"""Scores a crack model on sets that it was not trained on, and on the facades that its training leaves out."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mmseg_shm import Inspector
from mmseg_shm.evaluation.tables import table
from mmseg_shm.evaluation.thin import centre_line_counts, centre_line_f1
from mmseg_shm.imaging.resizing import resize_photo, scaled_size
from mmseg_shm.io.images import find_images, read_photo

TOLERANCE = 4
HELD_OUT_FACADES = slice(None, None, 5)


def line_score(find: Callable[[np.ndarray], np.ndarray], folder: Path, split: str, every: int) -> str:
    counts = np.zeros(4)
    for path in find_images(folder / f"{split}_img")[::every]:
        truth = read_photo(folder / f"{split}_lab" / f"{path.stem}.png")[..., 0] == 255
        counts += centre_line_counts(truth, find(read_photo(path)), TOLERANCE)
    found, missed, false, right = counts
    recall, precision = found / (found + missed), right / (right + false)
    return f"{100 * centre_line_f1(counts):.1f} (recall {recall:.1%}, precision {precision:.1%})"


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
    rows = [
        ["DeepCrack, centre-line F1", line_score(find, args.root / "deepcrack", args.split, args.every)],
        ["UAV75, centre-line F1", line_score(find, args.root / "uav75", args.split, 1)],
        ["pixels marked on sound facades", f"{np.mean([find(read_photo(path)).mean() for path in facades]):.3%}"],
    ]
    for name in ("deepcrack", "uav75") if args.zoom else ():
        paths = find_images(args.root / name / f"{args.split}_img")
        rows.append(
            [f"{name}: length at half and double size", length_ratios(inspector, paths[:: 1 + len(paths) // 40])]
        )
    print(table([args.split, "score"], rows))


if __name__ == "__main__":
    main()
