"""The masks of reviewed photos, as labels to train on."""

import cv2
import numpy as np

from mmseg_shm.inspection.results.exchange import counts
from mmseg_shm.inspection.results.outlines import box_of, rings_of
from mmseg_shm.inspection.review.remeasuring import DRAWN, drawn_mask
from mmseg_shm.inspection.review.reviewed import Reviewed
from mmseg_shm.kinds import BACKGROUND, CRACK, CRACK_OR_SPALL, is_defect
from mmseg_shm.layers import UNLABELLED, Layer

OUTLINE_SLACK = 3  # Pixels of a pen that covers what a simplified outline cuts off.


def reviewed_maps(reviewed: Reviewed, name: str) -> dict[str, np.ndarray]:
    """What nobody has judged is unlabelled: a finding with no decision, unless the photo is checked."""
    results, photo, edits = reviewed.results, reviewed.photo(name), reviewed.review["photos"][name]
    maps = results.maps(photo)
    for layer in results.layers:
        classes, given = maps[layer.name], maps[layer.name].copy()
        sound = layer.kinds.index(BACKGROUND) if BACKGROUND in layer.kinds else UNLABELLED
        for defect in (one for one in photo["defects"] if one["layer"] == layer.name):
            wanted = defect.get("confirmed_class", defect["class"])
            index = layer.classes.index(wanted) if wanted in layer.classes else sound
            if not counts(defect):
                index = UNLABELLED if defect["component"] in layer.classes else sound
            elif not (photo["checked"] or {"review", "confirmed_state", "confirmed_class"} & defect.keys()):
                index = UNLABELLED
            classes[_pixels_of(defect, given, layer)] = index
        cracks = [place for place, kind in enumerate(layer.kinds) if kind in (CRACK, CRACK_OR_SPALL)]
        for defect in photo["defects"]:
            wanted = defect.get("confirmed_class")
            if not counts(defect):
                continue
            if defect["layer"] == DRAWN and (wanted in layer.classes or (cracks and not wanted)):
                index = layer.classes.index(wanted) if wanted else cracks[0]
                classes[drawn_mask(classes.shape, edits["drawn"][defect["id"]]) > 0] = index
            elif defect["layer"] != layer.name and wanted in layer.classes:
                classes[cv2.fillPoly(np.zeros_like(classes), rings_of(defect), (1,)) > 0] = layer.classes.index(wanted)
        if photo["region"] and any(map(is_defect, layer.kinds)):
            inside = cv2.fillPoly(np.zeros_like(classes), [np.rint(photo["region"]).astype(np.int32)], (1,))
            classes[inside == 0] = UNLABELLED
    return maps


def _pixels_of(defect: dict, classes: np.ndarray, layer: Layer) -> tuple[np.ndarray, np.ndarray]:
    left, top, right, bottom = box_of(defect)
    own = classes[top:bottom, left:right]
    rings = [ring - (left, top) for ring in rings_of(defect)]
    inside = cv2.polylines(cv2.fillPoly(np.zeros_like(own), rings, (1,)), rings, True, (1,), OUTLINE_SLACK)
    rows, columns = np.nonzero(inside & (own == layer.classes.index(defect["class"])))
    return rows + top, columns + left
