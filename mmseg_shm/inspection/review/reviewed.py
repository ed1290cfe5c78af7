"""An inspection as its review leaves it. The report, the spreadsheets and ``compare`` all show this."""

import json
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from mmseg_shm.inspection.findings import rounded, totals
from mmseg_shm.inspection.measure.quantities import area_name
from mmseg_shm.inspection.results.exchange import counts
from mmseg_shm.inspection.results.outlines import box_of, points_of
from mmseg_shm.inspection.results.stored import StoredResults
from mmseg_shm.inspection.review.decisions import following_the_photos, read_review
from mmseg_shm.inspection.review.recounting import Recounter, without_retraced
from mmseg_shm.inspection.review.remeasuring import remeasured
from mmseg_shm.inspection.rules import severity
from mmseg_shm.kinds import CRACK, is_defect, named_kinds

Record = dict[str, Any]


class Reviewed:
    def __init__(self, results: StoredResults) -> None:
        self.results, self.review = results, read_review(results.root)
        self.review["photos"] = following_the_photos(self.review["photos"], results.photos)
        self._recount = Recounter(results.document["overlaps"])
        self.kinds = {name: kind for name, kind in named_kinds(results.layers) if is_defect(kind)}
        self._edited: dict[str, tuple[Record, Record]] = {}
        self._measured: dict[str, tuple[str, Record]] = {}

    def document(self) -> Record:
        """inspection.json's, with each defect's decisions, ``totals``, and the decisions whose finding is ``gone``."""
        document = self.results.document
        photos = self._recount({name: self.photo(name) for name in self.results.photos})
        registered = set(document["registered"])
        shares = (
            {
                name: value * defect.get("own_share", 1)
                for name, value in defect["quantities"].items()
                if "px" not in name
            }
            for photo in photos
            if photo["photo"] in registered
            for defect in filter(counts, photo["defects"])
        )
        about = {**document["about"], **self.review["about"]}
        return {**document, "about": about, "photos": photos, "totals": totals(shares), "gone": self._gone(photos)}

    def photo(self, name: str) -> Record:
        edits = self.review["photos"].get(name)
        return self.edited(name, edits) if edits else self.results.photos[name]

    def edited(self, name: str, edits: Record) -> Record:
        """A photo's record under ``edits``, which are never changed in place."""
        known = self._edited.get(name)
        if not known or known[0] is not edits:
            known = self._edited[name] = edits, self._apply(name, edits)
        return known[1]

    def _apply(self, name: str, edits: Record) -> Record:
        record = self._remeasured(name, edits)
        defects = without_retraced([self._decided(defect, edits) for defect in record["defects"]])
        counted = list(filter(counts, defects))
        return {
            **record,
            **{field: edits.get(field) for field in ("region", "checked")},
            "defects": defects,
            "quantities": totals(defect["quantities"] for defect in counted),
            "components": [_component(one, defects) for one in record["components"]],
        }

    def _remeasured(self, name: str, edits: Record) -> Record:
        asked = json.dumps([edits.get("scale"), edits.get("drawn")])
        if self._measured.get(name, ("",))[0] != asked:
            self._measured[name] = asked, remeasured(self.results, self.results.photos[name], edits)
        return self._measured[name][1]

    def _decided(self, defect: Record, edits: Record) -> Record:
        decision = edits.get("decisions", {}).get(str(defect["id"]), {})
        if not is_about(decision, defect):
            decision = {}
        decided = {**defect, **{field: value for field, value in decision.items() if field != "was"}}
        kind = self.kinds.get(decided.get("confirmed_class", "")) or defect["kind"]
        if kind != defect["kind"]:
            unit = "mm" if defect["area_mm2"] else "px"
            decided["quantities"] = {
                area_name(kind, unit): defect["quantities"].get(area_name(defect["kind"], unit), 0)
            }
        if edits.get("region"):
            region = np.array(edits["region"], np.float32)
            points = points_of(defect)
            inside = np.mean(
                [
                    cv2.pointPolygonTest(region, point, False) >= 0
                    for point in points[:: 1 + len(points) // 500].tolist()
                ]
            )
            decided["quantities"] = {name: rounded(value * inside) for name, value in decided["quantities"].items()}
            if not inside:
                decided["review"] = "outside"
        return decided

    def _gone(self, photos: list[Record]) -> list[Record]:
        by_name, gone = {photo["photo"]: photo for photo in photos}, []
        for name, edits in self.review["photos"].items():
            present = {str(defect["id"]): defect for defect in by_name.get(name, {}).get("defects", ())}
            drawn = {number: {"was": {"class": CRACK}} for number in edits.get("drawn", ()) if number not in present}
            for number, decision in (drawn | edits.get("decisions", {})).items():
                if number not in present or not is_about(decision, present[number]):
                    fields = {field: value for field, value in decision.items() if field != "was"}
                    facts = {"photo": name, "id": number, "verdict": decision.get("review"), "review": "gone"}
                    gone.append({**decision.get("was", {}), **fields, **facts})
        return gone


def is_about(decision: Mapping[str, Any], defect: Record) -> bool:
    """Numbers last only while the folder keeps its receipts, so the place must agree too."""
    was = decision.get("was", {})
    if was.get("class") != defect["class"]:
        return False
    (left, top, right, bottom), now = box_of(was), box_of(defect)
    return left < now[2] and now[0] < right and top < now[3] and now[1] < bottom


def _component(component: Record, defects: list[Record]) -> Record:
    hosted = [defect for defect in defects if defect["component"] == component["name"]]
    counted = list(filter(counts, hosted))
    states = [defect.get("confirmed_state") or defect["condition_state"] for defect in counted]
    share = component["damaged_share"]
    if len(counted) < len(hosted):
        share = rounded(min(share, sum(defect["component_share"] for defect in counted)))
    return {
        **component,
        "defects": len(counted),
        "damaged_share": share,
        "condition_state": max(states, key=severity, default=None),
    }
