"""The most memory that a process has used."""

import sys

import psutil


def peak_bytes() -> int:
    """Of the GPU's tensors, or else of the whole process. Importing torch to ask would add a gigabyte."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        return torch.cuda.max_memory_allocated()
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
