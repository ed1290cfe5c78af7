"""What differs between torch 2.1, which many clusters have, and today's."""

import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import _weights_only_unpickler


def has_fused_optimisers() -> bool:
    return torch.cuda.is_available() or torch.__version__ >= "2.4"


def can_export_onnx() -> bool:
    """2.1's exporter fails on scaled attention, and on a convolution whose kernel is computed."""
    return torch.__version__ >= "2.5"


def has_bfloat16() -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.get_device_capability() >= (8, 0)
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def load_allowing(path: Path, allowed: list[Any], map_location: Any) -> Any:
    """``torch.load`` of tensors, plain data and the ``allowed`` globals, each itself or (itself, its name)."""
    if torch.__version__ >= "2.6":
        with torch.serialization.safe_globals(allowed):
            return torch.load(path, map_location=map_location, weights_only=True)

    # Before 2.6, weights_only takes no such list, and has known holes.
    named = (one if isinstance(one, tuple) else (one, f"{one.__module__}.{one.__name__}") for one in allowed)
    known = {name: value for value, name in named} | _weights_only_unpickler._get_allowed_globals()
    known |= {"_codecs.encode": str.encode, "__builtin__.getattr": known["builtins.getattr"]}

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return known[f"{module}.{name}"]

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("constants.pkl") for name in archive.namelist()):
                raise pickle.UnpicklingError("TorchScript is code")
    restricted = SimpleNamespace(
        __name__="pickle", Unpickler=Unpickler, load=lambda file, **options: Unpickler(file, **options).load()
    )
    return torch.load(path, map_location=map_location, pickle_module=restricted)
