"""Reading text, and atomic writes: a file appears whole under its final name, or not at all."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mmseg_shm.errors import InputError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` once the block succeeds.

    The scratch file is hidden, so folder scans pass over one that a killed run left, and it keeps
    the suffix, from which image libraries choose the format.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def is_scratch(path: Path) -> bool:
    return bool(re.fullmatch(r"\.[0-9a-f]{32}", path.stem))


def write_text(path: Path, text: str, durable: bool = False) -> None:
    write_bytes(path, text.encode(), durable)


def write_bytes(path: Path, content: bytes | memoryview, durable: bool = False) -> None:
    """A ``durable`` file also survives a power cut, which takes longer."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


def read_lines(path: Path) -> list[str]:
    """Without empty lines and comments."""
    lines = (line.strip() for line in read_text(path).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def relative_path(path: Path, start: Path) -> str:
    """From the folder ``start``. On Windows, no such path leads to another drive."""
    path, start = path.resolve(), start.resolve()
    return (path.relative_to(start, walk_up=True) if path.anchor == start.anchor else path).as_posix()


@contextmanager
def folder_lock(path: Path, folder: Path, remedy: str, wait: float = 0) -> Iterator[None]:
    """The system lets go of the lock in the file ``path`` when its process ends, however that happens."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path, thread_local=False).acquire(timeout=wait)
    except Timeout as error:
        raise InputError(f"Another running command is writing to {folder}. {remedy}") from error
    with held:
        yield


def child_named(folder: Path, *names: str) -> Path | None:
    """The first of ``names`` that ``folder`` holds, in any letter case."""
    present = {name.casefold(): name for name in os.listdir(folder)} if folder.is_dir() else {}  # noqa: PTH208
    return next((folder / present[name.casefold()] for name in names if name.casefold() in present), None)
