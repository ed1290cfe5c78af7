"""Saves matplotlib figures."""

from pathlib import Path

from matplotlib.figure import Figure

from mmseg_shm.errors import check_choice
from mmseg_shm.io.files import atomic_path


def check_figure_path(path: Path) -> None:
    check_choice(f"The suffix of {path}", path.suffix.lower(), (".png", ".jpg", ".pdf", ".svg"))


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=120)
    print(f"Wrote {path}")
