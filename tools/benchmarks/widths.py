"""Draws cracks of known size on photos of real surfaces, measures them, and prints how often the figures are right."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree

from mmseg_shm.evaluation.tables import table
from mmseg_shm.inspection.gauge import Gauge
from mmseg_shm.inspection.rules import STATES, load_rules
from mmseg_shm.io.camera import Camera
from mmseg_shm.io.images import find_images, read_photo
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.kinds import BACKGROUND, CRACK
from mmseg_shm.layers import CLEAR, Layer
from mmseg_shm.synthetic.strokes import log_uniform, mottle, path, softened, wobble

LAYER = Layer("crack", [BACKGROUND, CRACK], [CLEAR, (255, 0, 0)], kinds=[BACKGROUND, CRACK])
PATCH = 160
BLURS = ("none", "none", "defocus", "motion")


def surface(rng: np.random.Generator, photos: list[Path], size: tuple[int, int]) -> np.ndarray:
    """A patch of one lit surface, mirrored to ``size``. The photos also show windows, trees and the night sky."""
    while True:
        grey = cv2.cvtColor(read_photo(photos[rng.integers(len(photos))]), cv2.COLOR_BGR2GRAY)
        top, left = rng.integers(np.array(grey.shape) - PATCH)
        patch = grey[top : top + PATCH, left : left + PATCH]
        darkest, typical = np.percentile(patch, (2, 50))
        if 70 < typical < 235 and darkest > typical / 2:
            return np.pad(patch, [(0, length) for length in size], "reflect")[: size[0], : size[1]].astype(np.float32)


def draw(rng: np.random.Generator, photos: list[Path]) -> dict[str, Any]:
    width, mask_ratio, blur = log_uniform(rng, 0.3, 60), log_uniform(rng, 0.1, 5), rng.choice(BLURS)
    count, mask_width = int(max(300, 16 * width)), max(1.5, mask_ratio * width)
    points = path(np.zeros(2), rng.uniform(0, 7) + 0.25 * wobble(rng, count, max(20, 3 * width), max(80, 6 * width)))
    widths = width * np.exp(0.2 * wobble(rng, count, max(40, 5 * width), max(40, 5 * width)))
    margin = 2 * width + mask_width / 2 + 25
    points += margin - points.min(0)
    size = tuple((points.max(0)[::-1] + margin).astype(int))

    # Distances to the line give exact edges and flat ends, with no code that the product's own drawing has.
    fine = np.column_stack(
        [np.interp(np.arange(0, count - 0.9, 0.25), np.arange(count), one) for one in (*points.T, widths)]
    )
    near = cv2.polylines(
        np.zeros(size, np.uint8), [points.astype(np.int32)], False, (1,), int(max(widths.max(), mask_width)) + 6
    )
    distances, nearest = KDTree(fine[:, :2]).query(np.argwhere(near)[:, ::-1])
    distances[(nearest == 0) | (nearest == len(fine) - 1)] = np.inf
    half, cover, mask = fine[nearest, 2] / 2, np.zeros(size, np.float32), np.zeros(size, np.uint8)
    cover[near > 0] = (np.minimum(distances + 0.5, half) - np.maximum(distances - 0.5, -half)).clip(0, 1)
    mask[near > 0] = distances <= mask_width / 2
    for _ in range(rng.poisson(1)):  # Pores.
        centre = points[rng.integers(count)].astype(int).tolist()
        cv2.circle(cover, centre, int(width * rng.uniform(0.5, 1) + rng.uniform(1, 6)), (1,), cv2.FILLED)

    grey = surface(rng, photos, size)
    grey += cover * (np.median(grey) * (1 - rng.uniform(0.3, 0.9)) * (1 + 0.1 * mottle(rng, size, 5)) - grey)
    if rng.random() < 0.3:  # A shadow.
        grey *= 1 - rng.uniform(0.2, 0.5) * softened((mottle(rng, size, count) > 0).astype(np.float32), 5)
    grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(1, 3) if blur == "defocus" else 0.5)
    if blur == "motion":
        reach, angle = rng.uniform(1.5, 4.5), rng.uniform(0, np.pi)
        moves = [
            np.array([[1, 0, at * np.cos(angle)], [0, 1, at * np.sin(angle)]]) for at in np.linspace(-reach, reach, 11)
        ]
        grey = np.mean(
            [cv2.warpAffine(grey, move, size[::-1], borderMode=cv2.BORDER_REFLECT) for move in moves], axis=0
        )
    grey = (grey + rng.normal(0, rng.uniform(0.5, 4), size)).clip(0, 255).round().astype(np.uint8)
    packed = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))])[1]
    greatest = minimum_filter1d(widths, max(12, int(3 * width)), mode="constant").max()
    facts = dict(width=widths.mean(), greatest=greatest, length=count - 1, is_sharp=blur == "none", blur=blur)
    return dict(photo=cv2.imdecode(packed, cv2.IMREAD_COLOR), mask=mask, mask_ratio=mask_ratio, **facts)


def trial(number: int, seed: int, photos: list[Path]) -> dict[str, Any]:
    rng = np.random.default_rng([seed, number])
    true, rules = draw(rng, photos), load_rules()
    mm_per_px = log_uniform(rng, 0.1, 3) / true["greatest"]  # Around the limits between the states.
    found = Gauge(rules, mm_per_px).inspect(true.pop("photo"), Camera(), [LAYER], {LAYER.name: true.pop("mask")})
    crack = max(found.defects, key=lambda defect: len(defect.region.pixels))
    least, most = crack.width_above_px or 0, crack.width_below_px or np.inf
    if crack.width_px:
        least, most = crack.width_px.value - crack.width_px.error, crack.width_px.value + crack.width_px.error
    state = STATES.index(rules.limits[CRACK].state(true["greatest"] * mm_per_px))
    suggested = [STATES.index(end) for end in (crack.condition_state or "good to poor").split(" to ")]
    figures = {"width": crack.width_px, "greatest": crack.max_width_px, "length": crack.length_px}
    return {
        **true,
        **{f"{name}_error": one.value / true[name] - 1 if one else np.inf for name, one in figures.items()},
        "is_covered": least <= true["width"] <= most,
        "excludes_state": not suggested[0] <= state <= suggested[-1],
        "interval": (most - least) / 2 / true["width"],
    }


def summary(trials: list[dict[str, Any]]) -> str:
    column = {key: np.array([one[key] for one in trials]) for key in trials[0]}
    wide = column["width"] >= 3
    sharp, everything = wide & column["is_sharp"], np.ones(len(trials), bool)
    rows = []
    for title, key, chosen in (
        ("width, from 3 px and sharp", "width_error", sharp),
        ("greatest width, from 3 px and sharp", "greatest_error", sharp),
        ("length", "length_error", everything),
        ("half the interval, from 3 px", "interval", wide),
        ("half the interval, under 3 px", "interval", ~wide),
    ):
        errors = np.percentile(np.abs(column[key][chosen]), (50, 95), method="nearest")
        rows.append([title, str(chosen.sum()), *(f"{error:.1%}" for error in errors)])
    return (
        f"{table(['error of', 'cracks', 'median', '95th percentile'], rows)}\n"
        f"The true width lies in the stated interval for {column['is_covered'].mean():.1%} of the cracks.\n"
        f"The suggested states exclude the true one for {column['excludes_state'].mean():.1%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("surfaces", type=Path, help="a folder of photos with no cracks")
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1, help="the method was tuned on 0")
    args = parser.parse_args()
    one = partial(trial, seed=args.seed, photos=find_images(args.surfaces))
    print(summary(map_on_all_cores(one, range(args.count), "Measuring", processes=True)))


if __name__ == "__main__":
    main()
