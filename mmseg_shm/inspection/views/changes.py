"""What has changed between two registered photos of one surface.

Masks flicker from one photo to the next, so a crack's change is read from the two photos, along the same line.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from mmseg_shm.inspection.findings import rounded
from mmseg_shm.inspection.measure.profiles import Cuts, read_profiles
from mmseg_shm.inspection.measure.scale import mapped
from mmseg_shm.inspection.results.exchange import counts
from mmseg_shm.inspection.results.outlines import half_width, neighbours_of_kind, points_of
from mmseg_shm.inspection.views.overlaps import inset, reach_in, zoom_at
from mmseg_shm.kinds import CRACK

Record = dict[str, Any]
NEW, GROWN, UNCHANGED, GONE, NOT_SEEN = CHANGES = ("new", "grown", "unchanged", "gone", "not_seen")
LEAST_IN_VIEW = 0.5
VIEW_MARGIN = 6  # Pixels. Nearer a photo's edge, a profile has no surface on one side.
ABSENT_BELOW = 0.4  # A line's darkness in one photo, over that in the other.
UNSEEN_BELOW = 0.15  # The same for the depth of its valley, where the other photo has a finding.
WIDTH_DOUBT = 0.12  # Of that ratio, from light and focus.
LEAST_GROWTH, LEAST_GROWTH_PX = 0.1, 12  # Of a crack's length.
STRETCH_WIDER_BELOW = 0.7  # The ratio of darkness along a stretch that has opened.
AROUND = 15  # Points of a centre line that are judged together.


class Change(NamedTuple):
    """Of one finding. ``other`` is its match in the other photo, and ``in_view`` its share that this shows."""

    change: str
    in_view: float
    other: Record | None = None
    length_change_mm: float | None = None
    width_change_mm: float | None = None


class View(NamedTuple):
    record: Record
    pixels: np.ndarray


def changes_in(own: View, other: View, homography: np.ndarray, is_later: bool) -> dict[Any, Change]:
    """By each finding's number in ``own``. ``homography`` leads from its pixels to those of ``other``."""
    grey, other_grey = _in_one_frame(own.pixels, other.pixels, homography)
    back, theirs = np.linalg.inv(homography), list(filter(counts, other.record["defects"]))
    their_points, changes = [mapped(back, points_of(defect)) for defect in theirs], {}
    kinds = {defect["kind"] for defect in own.record["defects"]}
    of_kind = {kind: neighbours_of_kind(theirs, their_points, kind) for kind in kinds}
    for defect in filter(counts, own.record["defects"]):
        points = points_of(defect)
        is_in_view = inset(other.record, mapped(homography, points)) > VIEW_MARGIN
        share, points = float(is_in_view.mean()), points[is_in_view]
        owners = of_kind[defect["kind"]].at(points, reach_in(own.record) + 2 * half_width(defect))
        votes = np.bincount(owners + 1, minlength=2)[1:]
        match = theirs[votes.argmax()] if votes.max() >= max(1, 0.15 * len(points)) else None
        if len(points) < 3 or (share < LEAST_IN_VIEW and not match):
            changes[defect["id"]] = Change(NOT_SEEN, share)
            continue
        zoom = float(zoom_at(homography, points).mean())
        if defect["kind"] == CRACK:
            ratios = _darkness_ratios(grey, other_grey, defect, points, is_found=owners >= 0)
            change = _of_a_crack(defect, share, ratios, match, zoom)
        else:
            change = _of_an_area(defect, share, owners < 0, match, zoom)
        if not is_later:  # Seen from the earlier photo, what is new has gone, and nothing grows.
            change = Change(GONE if change.change == NEW else UNCHANGED, share, match)
        changes[defect["id"]] = change
    return changes


def _in_one_frame(own: np.ndarray, other: np.ndarray, homography: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in grey, with the other photo on this one's pixels and in its light."""
    grey, other_grey = (cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) for pixels in (own, other))
    size, flags = grey.shape[::-1], cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    warped = cv2.warpPerspective(other_grey, homography, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    is_shared = cv2.warpPerspective(np.ones_like(other_grey), homography, size, flags=flags)[::4, ::4] > 0
    # The surface's own texture tells the contrast. The cracks must not, since they may have changed.
    contrasts = []
    for picture in (grey, warped):
        soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 3) + 1
        contrasts.append(np.median(np.abs(np.log(soft / cv2.blur(soft, (31, 31)))[::4, ::4][is_shared])) + 1e-4)
    power = float(np.clip(contrasts[0] / contrasts[1], 0.6, 1.6))
    return grey, cv2.LUT(warped, np.rint(255 * np.linspace(0, 1, 256) ** power).astype(np.uint8))


def _darkness_ratios(
    grey: np.ndarray, other: np.ndarray, defect: Record, points: np.ndarray, is_found: np.ndarray
) -> np.ndarray:
    """Around each point, how much light the line takes in the other photo, over how much in this one.

    Blur and zoom leave that integral alone. 0 where the other photo shows no line, and NaN where this one shows none.
    A faint line counts where the other photo's inspection found one.
    """
    around = KDTree(points).query(points, min(AROUND, len(points)))[1]
    spread = (points[around] - points[around].mean(1, keepdims=True)) @ (1, 1j)
    angles = np.angle((spread**2).sum(1)) / 2
    width = defect["width_px"] or min(defect["width_below_px"] or 3, 2 * half_width(defect) + 1)
    reach, slack = np.full(len(points), 1.5 * width + 8), np.full(len(points), width / 2 + 3)
    cuts = Cuts(points, np.column_stack([np.cos(angles), np.sin(angles)]), reach, slack, np.zeros(len(points), bool))
    here, there = (read_profiles(picture, cuts) for picture in (grey, other))
    ours, theirs = (np.median((one.contrast * one.span)[around], axis=1) for one in (here, there))
    # Any texture has valleys, but no deep ones.
    deep_here, deep_there = (np.median(one.contrast[around], axis=1) for one in (here, there))
    ratios = theirs / np.maximum(ours, 1e-6)
    is_faint = (deep_there < ABSENT_BELOW * deep_here) | (ratios < ABSENT_BELOW)
    ratios[np.where(is_found, deep_there < UNSEEN_BELOW * deep_here, is_faint)] = 0
    return np.where(np.median((here.depth - 3 * here.noise)[around], axis=1) > 0, ratios, np.nan)


def _of_a_crack(defect: Record, share: float, ratios: np.ndarray, match: Record | None, zoom: float) -> Change:
    is_added, is_common = ratios == 0, ratios > 0
    if is_added.sum() > is_common.sum() and not match:
        return Change(NEW, share, None, defect["length_mm"], defect["width_mm"])
    length = defect["length_px"] * share
    added, widened = length * float(is_added.mean()), 0.0
    if is_common.sum() >= AROUND:
        widened = 1 - float(np.median(ratios[is_common]))
    is_longer = added > max(LEAST_GROWTH * (length - added), LEAST_GROWTH_PX, defect["length_px_error"])
    # The fewer points, the less their median says.
    doubt = WIDTH_DOUBT + 0.5 / math.sqrt(max(1, int(is_common.sum())))
    is_wider = widened > max(doubt, defect["width_px_error"] / defect["width_px"] if defect["width_px"] else 0)
    mm_per_px, width = defect["mm_per_px"], defect["width_mm"] or defect["width_above_mm"]
    if not is_wider and match and (opened := _opened_in_part(defect, match, zoom, ratios)):
        is_wider, widened, width = True, opened, defect["max_width_mm"]
    sizes = mm_per_px and rounded(added * mm_per_px), width and rounded(widened * width)
    return Change(GROWN if is_longer or is_wider else UNCHANGED, share, match, *sizes)


def _opened_in_part(defect: Record, match: Record, zoom: float, ratios: np.ndarray) -> float:
    """The share of its greatest width that is new, if both inspections and a stretch of the photos say so. Else 0."""
    now, before = defect["max_width_px"], match["max_width_px"]
    if not (now and before) or (ratios < STRETCH_WIDER_BELOW).sum() < AROUND:
        return 0.0
    growth, doubt = now - before / zoom, defect["max_width_px_error"] + match["max_width_px_error"] / zoom
    return growth / now if growth > doubt else 0.0


def _of_an_area(defect: Record, share: float, is_added: np.ndarray, match: Record | None, zoom: float) -> Change:
    if not match:
        return Change(NEW, share)
    doubt = math.hypot(defect["area_px_error"], match["area_px_error"] / zoom**2, LEAST_GROWTH * defect["area_px"])
    growth = defect["area_px"] * share - match["area_px"] / zoom**2
    return Change(GROWN if growth > doubt and is_added.any() else UNCHANGED, share, match)
