"""What the writers of data sets share: checks of their arguments, the claim on a folder, and encodings."""

from pathlib import Path

import cv2
import numpy as np

from mmseg_shm.errors import InputError
from mmseg_shm.io.images import write_picture
from mmseg_shm.synthetic.noise import ramp

ASPECT_WIDTH, ASPECT_HEIGHT = 16, 9
MAX_WIDTH = 7680


def photo_height(width: int) -> int:
    return width * ASPECT_HEIGHT // ASPECT_WIDTH


def check_width(width: int, block: int = 1) -> None:
    """``block`` photo pixels make one label pixel, each way."""
    step = ASPECT_WIDTH * block
    if width % step or not step <= width <= MAX_WIDTH:
        raise InputError(
            f"The width is {width}, but must be a multiple of {step} from {step} to {MAX_WIDTH}, "
            "so that the 16:9 photos and their labels have whole pixels. Try 384 or 1920."
        )


def check_not_negative(**numbers: int) -> None:
    for name, number in numbers.items():
        if number < 0:
            raise InputError(f"{name} is {number}, but must be 0 or more.")


def claim_folder(root: Path) -> None:
    """Create ``root``, unless it holds anything: that might be the real data set."""
    try:
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise InputError(f"{root} exists and is not an empty folder. Choose a new folder, or delete this one.")
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {root}: {error.strerror}. Choose another folder.") from error


def write_photo(path: Path, rgb: np.ndarray) -> None:
    write_picture(path, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))


def quantised_depth(metres: np.ndarray, nearest: float, farthest: float, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """0 at ``nearest`` and the type's largest value at ``farthest``, clipped beyond both."""
    return np.rint(ramp(metres, nearest, farthest) * np.iinfo(dtype).max).astype(dtype)
