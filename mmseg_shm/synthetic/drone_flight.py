"""Close-ups of one rendered viaduct as a drone with a depth sensor saves them."""

from itertools import count, islice
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from mmseg_shm.io.images import write_picture
from mmseg_shm.io.maps import write_image
from mmseg_shm.synthetic.camera import SENSOR_WIDTH_MM
from mmseg_shm.synthetic.render import render
from mmseg_shm.synthetic.tokaido import viaduct_scene, viaduct_shot
from mmseg_shm.synthetic.viaduct_views import CLOSE, NEAR, view_of

MILLIMETRES = 4  # EXIF's code for the unit.
FARTHEST_MM = np.iinfo(np.uint16).max


def write_flight(root: Path, *, scene: int, frames: int, width: int, seed: int = 0) -> None:
    """``photos/`` gets JPEGs with the lens in their EXIF tags, and ``depth/`` exact depth in millimetres."""
    close_ups = (number for number in count() if view_of(scene, number) in (NEAR, CLOSE))
    for number in islice(close_ups, frames):
        camera, exposure = viaduct_shot(seed, scene, number, width)
        frame = render(viaduct_scene(seed, scene)[1], camera, exposure)
        exif = Image.Exif()
        exif[IFD.Exif] = {
            Base.FocalLength: camera.focal_mm,
            Base.ExifImageWidth: width,
            Base.FocalPlaneXResolution: width / SENSOR_WIDTH_MM,
            Base.FocalPlaneResolutionUnit: MILLIMETRES,
        }
        write_image(root / f"photos/{number:04}.jpg", Image.fromarray(frame.photo), quality=95, exif=exif)
        write_picture(
            root / f"depth/{number:04}.png", np.rint(1000 * frame.depth).clip(max=FARTHEST_MM).astype(np.uint16)
        )
