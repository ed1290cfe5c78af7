"""Which files of a result folder are ours, and how new ones take their place without any being lost.

A run writes into a hidden staging folder. Each group of files, such as one photo's, gets a receipt with their digests.
Only when the run is over do they move into place, and never over a file whose digest no receipt has.
"""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import file_digest, folder_lock, write_text

# It marks a folder as an inspection's.
RECEIPTS = ".mmseg-shm-inspection"
# The key of the spreadsheets and the page. Release 0.1 kept no digests of them, nor of any picture.
REPORT = "report"
BUSY = "Wait for it to end, or choose another folder."

Receipt = dict[str, Any]


class Ledger:
    def __init__(self, root: Path) -> None:
        self.root, self.folder, self.staging = root, root / RECEIPTS, root / RECEIPTS / "staged"
        self.receipts: dict[str, Receipt] = {}
        self.staged: dict[str, Receipt] = {}

    @contextmanager
    def opened(self, rank: int | None = None) -> Iterator[None]:
        """For one command at a time, or for the ranks of one, which only stage."""
        with ExitStack() as locks:
            if rank is None:
                locks.enter_context(folder_lock(self.folder / "lock", self.root, BUSY))
                for path in self.folder.glob("rank-*.lock"):
                    with folder_lock(path, self.root, BUSY):
                        pass
            else:
                with folder_lock(self.folder / "lock", self.root, BUSY, wait=10):
                    locks.enter_context(folder_lock(self.folder / f"rank-{rank}.lock", self.root, BUSY))
            self.receipts, self.staged = _receipts_in(self.folder), _receipts_in(self.staging)
            yield

    def finished(self, key: str, fingerprint: str) -> Receipt | None:
        """The receipt of earlier work with this fingerprint, if all its files are there."""
        for receipt, homes in ((self.staged, (self.staging / key, self.root)), (self.receipts, (self.root,))):
            found = receipt.get(key, {})
            if found.get("fingerprint") == fingerprint and all(
                any((home / name).exists() for home in homes) for name in found["digests"]
            ):
                return found
        return None

    def place_of(self, key: str, name: str) -> Path:
        """Where a file is now."""
        return staged if (staged := self.staging / key / name).exists() else self.root / name

    def begin(self, key: str) -> Path:
        """An empty folder that stands for the root."""
        (self.staging / f"{key}.json").unlink(missing_ok=True)
        self.staged.pop(key, None)
        shutil.rmtree(self.staging / key, ignore_errors=True)
        return self.staging / key

    def seal(self, key: str, **entries: Any) -> Receipt:
        home = self.staging / key
        files = (path for path in sorted(home.rglob("*")) if path.is_file())
        receipt = {**entries, "digests": {path.relative_to(home).as_posix(): file_digest(path) for path in files}}
        write_text(self.staging / f"{key}.json", json.dumps(receipt))
        self.staged[key] = receipt
        return receipt

    def changed(self, key: str) -> list[str]:
        """The staged ``key``, unless its files are just those of last time. A user's notes in them may then stay."""
        digests = self.staged[key]["digests"]
        is_same = self.receipts.get(key, {}).get("digests") == digests
        if is_same and all((self.root / name).exists() for name in digests):
            self.begin(key)
            return []
        return [key]

    def check_unedited(self, keys: Iterable[str]) -> None:
        """Refuses before the work what ``commit`` would refuse after it."""
        self._strangers(name for key in keys for name in self.receipts.get(key, {}).get("digests", ()))

    def commit(self, keys: Collection[str], dropped: Collection[str] = ()) -> None:
        """Moves the staged files of ``keys`` into place. Unedited files that no receipt needs any more go."""
        for name in self._strangers(name for key in keys for name in self.staged[key]["digests"]):
            (kept := self.root / "earlier" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).replace(kept)
        replaced = {key: self.receipts.get(key, {}) for key in (*keys, *dropped)}
        needed = {name.casefold() for key in keys for name in self.staged[key]["digests"]}
        for receipt in replaced.values():
            for name, digest in receipt.get("digests", {}).items():
                path = self.root / name
                if name.casefold() not in needed and self._holds(path) and file_digest(path) == digest:
                    path.unlink()
        for key in keys:
            for name in self.staged[key]["digests"]:
                if (source := self.staging / key / name).exists():  # A killed commit has moved the others.
                    (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                    source.replace(self.root / name)
            (self.staging / f"{key}.json").replace(self.folder / f"{key}.json")
            self.receipts[key] = self.staged.pop(key)
            shutil.rmtree(self.staging / key, ignore_errors=True)
        for key in dropped:
            (self.folder / f"{key}.json").unlink(missing_ok=True)
            del self.receipts[key]

    def clear_staging(self) -> None:
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staged = {}

    def _strangers(self, names: Iterable[str]) -> list[str]:
        """Refuses a file that is not as we wrote it. Returns those of release 0.1, of which nobody can tell."""
        ours: dict[str, set[str]] = {}
        for receipt in (*self.receipts.values(), *self.staged.values()):
            for name, digest in receipt["digests"].items():
                ours.setdefault(name.casefold(), set()).add(digest)
        has_digests_of_all = REPORT in self.receipts or not (self.root / "inspection.json").exists()
        committed = {name.casefold() for receipt in self.receipts.values() for name in receipt["digests"]}
        strangers = []
        for name in names:
            path = self.root / name
            if not path.exists() or file_digest(path) in ours.get(name.casefold(), ()):
                continue
            if has_digests_of_all or name.casefold() in committed:
                raise InputError(f"{path} was edited, and this run would replace it. Move it, or choose another --out.")
            if not name.startswith("report/"):
                strangers.append(name)
        return strangers

    def _holds(self, path: Path) -> bool:
        return path.is_file() and path.resolve().is_relative_to(self.root.resolve())


def _receipts_in(folder: Path) -> dict[str, Receipt]:
    receipts = {}
    for path in folder.glob("[!.]*.json"):
        try:
            receipt = json.loads(path.read_bytes())
            receipts[path.stem] = {**receipt, "digests": dict(receipt["digests"])}
        except FileNotFoundError, KeyError, TypeError, ValueError:
            continue  # Its files then count as the user's.
    return receipts
