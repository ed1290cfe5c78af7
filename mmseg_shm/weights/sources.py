"""Finds the file behind a Hugging Face name, a URL or a local path."""

import hashlib
import re
from pathlib import Path
from urllib.parse import urlparse

import torch
from filelock import FileLock
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

from mmseg_shm.configs import READY, READY_MODEL
from mmseg_shm.errors import InputError

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
WEIGHT_SUFFIXES = (".pth", ".pt", ".bin", ".ckpt", ".safetensors")
FILES_IN_REPOSITORY = ("model.safetensors", "pytorch_model.bin")


def local_file(source: str) -> Path:
    """Downloads are cached under a lock, so the ranks that share a cache fetch a file once."""
    path = READY_MODEL if source == READY else Path(source).expanduser()
    for candidate in (path, *(path / name for name in FILES_IN_REPOSITORY)):
        if candidate.is_file():
            return candidate
    is_url = source.startswith(("http://", "https://"))
    if not is_url and (path.exists() or path.suffix in WEIGHT_SUFFIXES or not HUB_NAME.fullmatch(source)):
        raise InputError(f"There are no weights at {source}. Give a file, a URL or a Hugging Face name.")
    try:
        return _from_url(source) if is_url else _from_hub(source)
    except Exception as error:  # The hub's errors are those of its HTTP library, which varies by release.
        raise InputError(
            f"Could not download {source} ({type(error).__name__}). Check the name and the connection, "
            "or fetch the file elsewhere and set model.pretrained to its path."
        ) from error


def _from_hub(name: str) -> Path:
    preferred, older = FILES_IN_REPOSITORY
    try:
        return Path(hf_hub_download(name, preferred))
    except EntryNotFoundError, LocalEntryNotFoundError:
        return Path(hf_hub_download(name, older))


def _from_url(url: str) -> Path:
    # Many URLs end in the same file name, such as model.safetensors.
    name = f"{hashlib.sha256(url.encode()).hexdigest()[:8]}-{Path(urlparse(url).path).name}"
    path = Path(torch.hub.get_dir()) / "checkpoints" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not path.exists():
            torch.hub.download_url_to_file(url, str(path))
    return path
