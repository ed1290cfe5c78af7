"""Structural condition assessment from photos, as a plugin for MMSegmentation."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmseg_shm.inspection.inspector import Inspector

__all__ = ["Inspector"]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts at once."""
    if name == "Inspector":
        from mmseg_shm.inspection.inspector import Inspector

        return Inspector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
