"""Pairs the photos of two inspections by their content, and writes what has changed."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.report.page import render
from mmseg_shm.inspection.results.exchange import counts, spreadsheet
from mmseg_shm.inspection.results.ledger import REPORT, Ledger
from mmseg_shm.inspection.results.outlines import box_of
from mmseg_shm.inspection.results.stored import StoredResults
from mmseg_shm.inspection.review.reviewed import Reviewed
from mmseg_shm.inspection.views.changes import CHANGES, NOT_SEEN, Change, View, changes_in
from mmseg_shm.inspection.views.overlaps import photo_features, registered
from mmseg_shm.io.files import write_text
from mmseg_shm.io.images import write_picture
from mmseg_shm.io.progress import track

COLUMNS = ("photo", "id", "earlier_id", "change", "length_change_mm", "width_change_mm", "earlier_photo", "class")
PICTURE = np.array([480, 360])

Record = dict[str, Any]


class Verdict(NamedTuple):
    """From the photo of the other inspection that shows most of a finding."""

    change: Change
    other_photo: str | None = None


def compare_inspections(earlier: Path, later: Path, out: Path) -> None:
    sides = [Reviewed(StoredResults(folder)) for folder in (earlier, later)]
    if (out / "inspection.json").exists():
        raise InputError(f"{out} holds an inspection. Choose another --out.")
    ledger = Ledger(out)
    with ledger.opened():
        ledger.check_unedited([REPORT])
        home, photos = ledger.begin(REPORT), [side.document()["photos"] for side in sides]
        verdicts, paired = _judge(sides, photos, home / "pictures")
        rows = _rows(photos, verdicts)
        tally = Counter(row["change"] for row in rows)
        unpaired = {
            title: [photo["photo"] for place, photo in enumerate(photos[side]) if (side, place) not in paired]
            for side, title in enumerate(("earlier", "later"))
        }
        write_text(home / "changes.csv", spreadsheet(COLUMNS, (map(row.get, COLUMNS) for row in rows)))
        names = {"earlier": _title(sides[0]), "later": _title(sides[1])}
        page = render(
            "changes.html.jinja", rows=rows, counts={one: tally[one] for one in CHANGES}, unpaired=unpaired, **names
        )
        write_text(home / "changes.html", page)
        ledger.seal(REPORT)
        ledger.commit([REPORT])
    print(f"{len(photos[1]) - len(unpaired['later'])} of {len(photos[1])} later photos match an earlier one.")
    print(f"{', '.join(f'{tally[change]} {change}' for change in CHANGES)}. Open {out / 'changes.html'}")


def _title(side: Reviewed) -> str:
    folder, date = "/".join(side.results.root.resolve().parts[-2:]), side.document()["about"].get("date")
    return f"{folder} ({date})" if date else folder


def _judge(
    sides: list[Reviewed], photos: list[list[Record]], pictures: Path
) -> tuple[dict[tuple, Verdict], set[tuple]]:
    """Verdicts by (side, place of the photo, number), and the (side, place) of each photo that has a partner."""
    features = [
        photo_features(own, [side.results.root / photo["pictures"] / "photo.jpg" for photo in own])
        for side, own in zip(sides, photos, strict=True)
    ]
    verdicts: dict[tuple, Verdict] = {}
    paired: set[tuple] = set()
    for *places, homography in track(registered(*features), "Comparing"):
        paired.update(enumerate(places))
        records = [own[place] for own, place in zip(photos, places, strict=True)]
        if not any(record["defects"] for record in records):
            continue
        views = [View(record, side.results.pixels(record)) for side, record in zip(sides, records, strict=True)]
        for side, onwards in enumerate((homography, np.linalg.inv(homography))):
            own, other = views[side], views[1 - side]
            changes = changes_in(own, other, onwards, is_later=side == 1)
            for defect in filter(counts, own.record["defects"]):
                key, change = (side, places[side], defect["id"]), changes[defect["id"]]
                if key not in verdicts or change.in_view > verdicts[key].change.in_view:
                    verdicts[key] = Verdict(change, other.record["photo"])
                    if change.change != NOT_SEEN and (side or not change.other):
                        _write_pictures(pictures, key, defect, own, other, onwards)
    return verdicts, paired


def _write_pictures(folder: Path, key: tuple, defect: Record, own: View, other: View, homography: np.ndarray) -> None:
    """The same patch of the surface in both photos."""
    low, high = np.reshape(box_of(defect), (2, 2))
    step = max(0.25, 1.25 * ((high - low) / PICTURE).max())
    finer = max(1, min(4, round(step)))  # A warp alone would skip a hairline.
    left, top = (low + high - step * PICTURE) / 2
    patch = np.array([[step / finer, 0, left], [0, step / finer, top], [0, 0, 1]])
    names = ("after", "before") if key[0] else ("before", "after")
    for name, view, warp in zip(names, (own, other), (patch, homography @ patch), strict=True):
        large = cv2.warpPerspective(
            view.pixels, warp, (finer * PICTURE).tolist(), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        )
        write_picture(
            folder / f"{_picture_name(key)}-{name}.jpg",
            cv2.resize(large, PICTURE.tolist(), interpolation=cv2.INTER_AREA),
        )


def _picture_name(key: tuple) -> str:
    return "-".join(map(str, key))


def _rows(photos: list[list[Record]], verdicts: dict[tuple, Verdict]) -> list[Record]:
    """One for each later finding, and one for each earlier finding that has no match."""
    rows = []
    for side in (1, 0):
        for place, photo in enumerate(photos[side]):
            for defect in filter(counts, photo["defects"]):
                key = (side, place, defect["id"])
                change, other_photo = verdicts.get(key, Verdict(Change(NOT_SEEN, 0)))
                row = {
                    **change._asdict(),
                    "class": defect.get("confirmed_class", defect["class"]),
                    "picture": _picture_name(key),
                }
                if side:
                    match = change.other and change.other["id"]
                    rows.append(
                        {
                            **row,
                            "photo": photo["photo"],
                            "id": defect["id"],
                            "earlier_photo": other_photo,
                            "earlier_id": match,
                        }
                    )
                elif not change.other:
                    rows.append(
                        {
                            **row,
                            "photo": other_photo,
                            "id": None,
                            "earlier_photo": photo["photo"],
                            "earlier_id": defect["id"],
                        }
                    )
    return sorted(rows, key=lambda row: CHANGES.index(row["change"]))
