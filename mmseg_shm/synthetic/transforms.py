"""Pipeline steps that draw onto real photos, for a layer of two classes: background, and crack.

Each reads and writes ``img`` and, if it changes the labels, ``gt_seg_map``.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from mmseg_shm.datasets.transforms.geometry import Sample, random_pixel, run_seeded_generator
from mmseg_shm.layers import UNLABELLED
from mmseg_shm.synthetic.drawn_cracks import random_crack
from mmseg_shm.synthetic.look_alikes import LOOK_ALIKES
from mmseg_shm.synthetic.strokes import log_uniform

CRACK = 1
# Of a drawn crack's contrast over the surface's own. A model that must find fainter ones learns to see them anywhere.
LEAST_VISIBLE = 1.0
VISIBILITY_WINDOW = (25, 25)


def with_unlabelled_rim(labels: np.ndarray, crack: np.ndarray) -> np.ndarray:
    """Adds ``crack`` to the labels. Which pixel is a crack's last is a matter of taste, so the next is unlabelled."""
    rim = cv2.dilate(crack.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    labels = labels.copy()
    labels[rim & (labels != CRACK)] = UNLABELLED
    labels[crack] = CRACK
    return labels


@TRANSFORMS.register_module()
class RandomTurnedCrop(BaseTransform):
    """A square crop at any angle and zoom, mirrored where the photo ends. A shrunk crack stays unbroken.

    Args:
        focus: The probability that the crop holds a pixel of a crack, if the photo has one.
        trim: The share that is cut off each side first. Photos that a labelling tool has turned have black corners.
    """

    def __init__(self, side: int, zoom: Sequence[float], focus: float = 0.7, trim: float = 0.0) -> None:
        self.side, self.zoom, self.focus, self.trim = side, zoom, focus, trim

    def transform(self, results: Sample) -> Sample:
        rng, lengths = run_seeded_generator(), results["img"].shape[:2]
        kept = tuple(slice(int(self.trim * length), length - int(self.trim * length)) for length in lengths)
        photo, labels = results["img"][kept], results["gt_seg_map"][kept]
        centre = rng.uniform(0.15, 0.85, 2) * labels.shape[::-1]
        if rng.random() < self.focus and (pixel := random_pixel(labels == CRACK, rng)):
            centre = np.array(pixel[::-1])
        zoom = log_uniform(rng, *self.zoom)
        pictures = [photo, *(cv2.compare(labels, np.array([value]), cv2.CMP_EQ) for value in (CRACK, UNLABELLED))]
        if zoom < 0.8:  # A warp would skip pixels.
            pictures = [cv2.resize(one, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) for one in pictures]
            centre, zoom = centre * zoom, 1.0
        degrees = rng.uniform(0, 360) if rng.random() < 0.6 else 90 * rng.integers(4)
        warp = cv2.getRotationMatrix2D(centre.tolist(), float(degrees), zoom)
        warp[:, 2] = (warp[:, 2] + self.side * rng.uniform(0.25, 0.75, 2) - centre).round()
        size = (self.side, self.side)
        photo, crack, unlabelled = (cv2.warpAffine(one, warp, size, borderMode=cv2.BORDER_REFLECT) for one in pictures)
        labels = np.where(crack > 64, np.uint8(CRACK), (unlabelled > 64) * np.uint8(UNLABELLED))
        return {**results, "img": photo, "gt_seg_map": labels, "img_shape": size}


@TRANSFORMS.register_module()
class DrawLookAlikes(BaseTransform):
    """Adds joints, streaks, shadows, twigs and the like.

    Args:
        fade: The probability that the photo's own contrast is lowered first, so that its cracks are faint beside them.
    """

    def __init__(self, prob: float = 0.7, fade: float = 0.3) -> None:
        self.prob, self.fade = prob, fade

    def transform(self, results: Sample) -> Sample:
        rng, photo = run_seeded_generator(), results["img"]
        if rng.random() >= self.prob:
            return results
        if rng.random() < self.fade:
            kept = rng.uniform(0.35, 0.9)
            photo = cv2.convertScaleAbs(photo, alpha=kept, beta=(1 - kept) * rng.uniform(110, 210))
        light = np.ones(photo.shape[:2], np.float32)
        for draw, share in LOOK_ALIKES.items():
            if rng.random() < share:
                light *= draw(rng, light.shape)
        return {**results, "img": _lit(photo, light, rng)}


@TRANSFORMS.register_module()
class DrawCracks(BaseTransform):
    """Adds a crack with the probability ``prob``, and its labels. Stretches that cannot be seen are unlabelled."""

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def transform(self, results: Sample) -> Sample:
        rng, photo = run_seeded_generator(), results["img"]
        if rng.random() >= self.prob:
            return results
        crack = random_crack(rng, photo.shape[:2])
        grey = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY).astype(np.float32)
        texture = 1.25 * cv2.blur(np.abs(grey - cv2.blur(grey, (7, 7))), VISIBILITY_WINDOW) + 2
        on_crack = cv2.blur(crack.mask.astype(np.float32), VISIBILITY_WINDOW)
        is_hidden = cv2.blur(grey * crack.darkness, VISIBILITY_WINDOW) < LEAST_VISIBLE * texture * on_crack
        labels = with_unlabelled_rim(results["gt_seg_map"], crack.mask)
        labels[crack.mask & is_hidden] = UNLABELLED
        return {**results, "img": _lit(photo, crack.light, rng), "gt_seg_map": labels}


@TRANSFORMS.register_module()
class CameraFaults(BaseTransform):
    """Exposure, colour cast, blur, noise, sharpening and JPEG, each at random."""

    def transform(self, results: Sample) -> Sample:
        rng, photo = run_seeded_generator(), results["img"]
        if rng.random() < 0.3:
            grey = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
            photo = cv2.addWeighted(photo, colour := rng.random() * 0.6, grey, 1 - colour, 0)
        levels = np.linspace(0, 1, 256)[:, None, None] ** log_uniform(rng, 0.65, 1.5)
        levels = levels * log_uniform(rng, 0.7, 1.25) * rng.normal(1, 0.04, 3) + rng.uniform(-0.05, 0.08)
        photo = cv2.LUT(photo, (255 * levels).clip(0, 255).astype(np.uint8))
        if rng.random() < 0.35:
            photo = cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.4, 1.0), sigmaY=rng.uniform(0.4, 1.0))
        if rng.random() < 0.5:
            noise = rng.standard_normal(photo.shape[:2], np.float32) * log_uniform(rng, 1, 6)
            photo = cv2.add(photo, cv2.cvtColor(noise, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
        if rng.random() < 0.25:
            amount = rng.uniform(0.3, 1.2)
            photo = cv2.addWeighted(photo, 1 + amount, cv2.GaussianBlur(photo, (5, 5), 0), -amount, 0)
        if rng.random() < 0.4:
            packed = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])[1]
            photo = cv2.imdecode(packed, cv2.IMREAD_COLOR)
        return {**results, "img": photo}


def _lit(photo: np.ndarray, light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Dirt and shade are seldom neutral, so each colour follows the light a little differently."""
    change = light.astype(np.float32, copy=False) - 1
    tinted = cv2.merge([1 + change * float(rng.normal(1, 0.07)) for _ in range(3)])
    return cv2.multiply(photo, tinted, dtype=cv2.CV_8U)
