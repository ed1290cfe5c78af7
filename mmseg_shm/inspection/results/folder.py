"""The folder that an inspection writes."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.photos import Photo, key_of
from mmseg_shm.inspection.report.page import outlines_script, report_page
from mmseg_shm.inspection.results.exchange import coco_document, defects_csv, geojson, quantities_csv
from mmseg_shm.inspection.results.ledger import RECEIPTS, REPORT, Ledger, Receipt
from mmseg_shm.inspection.review.labels import reviewed_maps
from mmseg_shm.inspection.review.reviewed import Reviewed
from mmseg_shm.io.exports import REVIEWED
from mmseg_shm.io.files import write_text
from mmseg_shm.io.images import pixel_digest
from mmseg_shm.io.labels.declared import LAYERS_FILE
from mmseg_shm.io.maps import write_maps
from mmseg_shm.layers import to_metainfo

SUMMARY, LABELS = "summary", REVIEWED
FOLDERS = ("masks", "overlays", "labelme", "report", LABELS, "earlier")
FILES = ("coco.json", "defects.csv", "inspection.json", "report.html")


def results_below(folder: Path) -> list[Path]:
    """The folders of pictures in earlier results, which are no photos."""
    return [marker.parent / name for marker in folder.rglob(RECEIPTS) for name in FOLDERS]


def check_is_free(root: Path, inputs: Iterable[Path]) -> None:
    """Refuses a folder in which writing could destroy something of the user's."""
    parts = [root / part for part in (*FOLDERS, *FILES)]
    for given in map(Path.resolve, inputs):
        if given == root.resolve() or any(given.is_relative_to(part.resolve()) for part in parts):
            raise InputError(
                f"The results would be written among the photos or masks in {given}. Choose another --out."
            )
    for part in parts:
        if part.exists() and not (root / RECEIPTS).is_dir():
            raise InputError(f"{part} exists and is not from an inspection. Choose another --out.")


def check_same_photos(ledger: Ledger, digests: dict[Photo, str]) -> None:
    """The folder may have moved, and photos may have come, gone or changed, but not most of them."""
    receipts = {**ledger.staged, **ledger.receipts}.values()
    earlier = [receipt["record"] for receipt in receipts if "record" in receipt]
    by_name, contents = {photo.shown: photo for photo in digests}, set(digests.values())
    kept, rewritten = 0, []
    for record in earlier:
        photo = by_name.get(record["photo"])
        was_here = photo and (ledger.root / record.get("file", photo.path.resolve())).resolve() == photo.path.resolve()
        # A memory card's next flight has the last one's names, but not one of its photos.
        if record.get("digest") in contents or (was_here and (len(earlier) < 3 or "digest" not in record)):
            kept += 1
        elif photo and "pixel_digest" in record:
            rewritten.append((photo, record["pixel_digest"]))
    if kept < len(earlier) / 2 and rewritten:  # Geotagging changes every file, and none of its pixels.
        sample = rewritten[:: 1 + len(rewritten) // 6]
        kept += len(rewritten) * sum(_has_pixels(*one) for one in sample) // len(sample)
    if kept < len(earlier) / 2:
        raise InputError(
            f"{ledger.root} holds the results of other photos, such as {earlier[0]['photo']}. Choose another --out."
        )


def _has_pixels(photo: Photo, digest: str) -> bool:
    try:
        return pixel_digest(photo.read()) == digest
    except InputError:
        return False


def stage_summary(
    ledger: Ledger,
    document: dict[str, Any],
    receipts: Sequence[Receipt],
    metainfo: dict,
    classes: Sequence[str],
    **entries: Any,
) -> None:
    home = ledger.begin(SUMMARY)
    write_text(home / "inspection.json", json.dumps(document, allow_nan=False))
    coco = coco_document(document["photos"], (receipt["codes"] for receipt in receipts), classes)
    write_text(home / "coco.json", json.dumps(coco))
    write_text(home / "masks" / LAYERS_FILE, json.dumps(metainfo))
    ledger.seal(SUMMARY, **entries)


def write_reviewed(ledger: Ledger, reviewed: Reviewed) -> None:
    """All that a reviewer's decisions reach."""
    _write_labels(ledger, reviewed)
    home, document = ledger.begin(REPORT), reviewed.document()
    write_text(home / "defects.csv", defects_csv(document))
    write_text(home / "quantities.csv", quantities_csv(document))
    write_text(home / "report.html", report_page(document))
    write_text(home / "report/outlines.js", outlines_script(document))
    if any(photo.get("corners") for photo in document["photos"]):
        write_text(home / "defects.geojson", json.dumps(geojson(document)))
    ledger.seal(REPORT)
    ledger.commit(ledger.changed(REPORT))


def _write_labels(ledger: Ledger, reviewed: Reviewed) -> None:
    """A photo's are written anew when it or its review has changed."""
    results, wanted, fresh = reviewed.results, set(), []
    for name, edits in reviewed.review["photos"].items():
        if name in results.photos and any(edits.get(part) for part in ("decisions", "drawn", "checked")):
            wanted.add(key := f"{LABELS}-{key_of(name)}")
            made_by = ledger.receipts.get(key_of(name), {}).get("fingerprint")
            fingerprint = hashlib.sha256(json.dumps([edits, made_by]).encode()).hexdigest()
            if not ledger.finished(key, fingerprint):
                home = ledger.begin(key) / LABELS
                write_maps(home, results.photos[name]["name"], results.layers, reviewed_maps(reviewed, name))
                ledger.seal(key, fingerprint=fingerprint)
            fresh += [key] if key in ledger.staged else []
    if wanted:
        write_text(ledger.begin(LABELS) / LABELS / LAYERS_FILE, json.dumps(to_metainfo(results.layers, False)))
        ledger.seal(LABELS)
        wanted.add(LABELS)
        fresh += ledger.changed(LABELS)
    ledger.commit(fresh, [key for key in ledger.receipts if key.startswith(LABELS) and key not in wanted])
