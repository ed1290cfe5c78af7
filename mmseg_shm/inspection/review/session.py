"""Takes a reviewer's changes. Each is on the disk before it is answered, and the other files soon follow."""

import copy
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.report.page import finding_row, outlines_of, photo_row
from mmseg_shm.inspection.results.folder import write_reviewed
from mmseg_shm.inspection.results.ledger import Ledger
from mmseg_shm.inspection.review import decisions
from mmseg_shm.inspection.review.reviewed import Reviewed, is_about

Record = dict[str, Any]
KEPT_OF_A_FINDING = ("class", "kind", "condition_state", "left", "top", "right", "bottom")
PAUSE = 0.5  # Seconds in which further changes may come before the files are written.


class Session:
    def __init__(self, reviewed: Reviewed, ledger: Ledger) -> None:
        self.reviewed, self.ledger = reviewed, ledger
        self.places = {name: place for place, name in enumerate(reviewed.results.photos)}
        self._lock, self._changed, self._closing = threading.Lock(), threading.Event(), threading.Event()
        self._warning: str | None = None

    @contextmanager
    def keeping_files_current(self) -> Iterator[None]:
        write_reviewed(self.ledger, self.reviewed)  # A killed review may have left them behind.
        writer = threading.Thread(target=self._write_after_each_change)
        writer.start()
        try:
            yield
        finally:
            self._closing.set()
            self._changed.set()
            writer.join()
            write_reviewed(self.ledger, self.reviewed)

    def document(self) -> Record:
        return self.reviewed.document()

    def describe(self, fields: Mapping[str, Any]) -> Record:
        with self._changing() as review:
            _update(review["about"], decisions.checked(fields, dict.fromkeys(decisions.ABOUT, decisions.text)))
        return {"warning": self._warning}

    def mark(self, photo: str, fields: Mapping[str, Any]) -> Record:
        with self._changing(photo) as review:
            _update(review["photos"][photo], decisions.checked(fields, decisions.PHOTO_FIELDS))
        return self._answer(photo)

    def decide(self, photo: str, id: str, fields: Mapping[str, Any]) -> Record:
        with self._changing(photo) as review:
            defect = {str(one["id"]): one for one in self.reviewed.photo(photo)["defects"]}[id]
            taken = review["photos"][photo].setdefault("decisions", {})
            if id in taken and not is_about(taken[id], defect):
                taken[_unused(f"{id}-", taken)] = taken.pop(id)  # It is about a finding that has gone.
            decision = taken.setdefault(id, {})
            _update(decision, decisions.checked(fields, decisions.decision_fields(self.reviewed.kinds)))
            decision["was"] = {key: defect[key] for key in KEPT_OF_A_FINDING}
            if decision.keys() == {"was"}:
                del taken[id]
        return self._answer(photo)

    def draw(self, photo: str, points: Any, id: str | None = None) -> Record:
        """With an ``id``, erases that drawn crack."""
        with self._changing(photo) as review:
            edits, record = review["photos"][photo], self.reviewed.results.photos[photo]
            drawn = edits.setdefault("drawn", {})
            if id:
                del drawn[id]
                edits.get("decisions", {}).pop(id, None)
                return_id = None
            else:
                line = decisions.points(points or [])
                if not any(0 <= x < record["width"] - 1 and 0 <= y < record["height"] - 1 for x, y in line):
                    raise ValueError("the line lies outside the photo")
                drawn[return_id := _unused("D", drawn)] = line
        return {**self._answer(photo), "id": return_id}

    @contextmanager
    def _changing(self, photo: str | None = None) -> Iterator[Record]:
        """Yields a copy to change, which counts only once the photo can be shown with it and it is saved."""
        with self._lock:
            before = self.reviewed.review
            review = {**before, "about": dict(before["about"]), "photos": dict(before["photos"])}
            if photo is not None:
                if photo not in self.places:
                    raise ValueError(f"there is no photo {photo}")
                review["photos"][photo] = copy.deepcopy(before["photos"].get(photo, {}))
                review["photos"][photo].update(decisions.digests_in(self.reviewed.results.photos[photo]))
            yield review
            if photo is not None:
                self.reviewed.edited(photo, review["photos"][photo])
            decisions.write_review(self.reviewed.results.root, review)
            self.reviewed.review = review
        self._changed.set()

    def _answer(self, name: str) -> Record:
        document, place = self.document(), self.places[name]
        photo = document["photos"][place]
        rows = [finding_row(place, defect) for defect in photo["defects"]]
        own = {"place": place, "photo": photo_row(photo), "rows": rows, "outlines": outlines_of(photo)}
        return {**own, "totals": document["totals"], "gone": document["gone"], "warning": self._warning}

    def _write_after_each_change(self) -> None:
        while self._changed.wait() and not self._closing.wait(PAUSE):
            self._changed.clear()
            try:
                write_reviewed(self.ledger, self.reviewed)
                self._warning = None
            except (InputError, OSError) as error:
                self._warning = f"Saved, but the spreadsheets and report.html are behind: {error}"
                print(self._warning, file=sys.stderr)
            if self._closing.is_set():
                return


def _update(values: Record, changes: Record) -> None:
    values.update(changes)
    for name in (name for name, value in changes.items() if value is None):
        del values[name]


def _unused(prefix: str, taken: Mapping[str, Any]) -> str:
    numbers = (int(name.removeprefix(prefix)) for name in taken if name.startswith(prefix))
    return f"{prefix}{max(numbers, default=0) + 1}"
