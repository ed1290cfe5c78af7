"""Write rendered viaducts in the layout of the Tokaido data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache, partial, reduce
from pathlib import Path, PureWindowsPath

import numpy as np

from mmseg_shm.datasets.tokaido_format import FARTHEST_DEPTH, NEAREST_DEPTH
from mmseg_shm.io.files import write_text
from mmseg_shm.io.images import write_picture
from mmseg_shm.io.progress import map_on_all_cores
from mmseg_shm.synthetic.camera import Camera
from mmseg_shm.synthetic.concrete_wall import render_concrete_wall
from mmseg_shm.synthetic.defects import Mark
from mmseg_shm.synthetic.output import (
    check_not_negative,
    check_width,
    claim_folder,
    photo_height,
    quantised_depth,
    write_photo,
)
from mmseg_shm.synthetic.render import Frame, Scene, render
from mmseg_shm.synthetic.viaduct import Component, Viaduct
from mmseg_shm.synthetic.viaduct_views import view_of

BLOCK = 3  # photo pixels to a label pixel, each way
UNLABELLED = 0
# Of the nine photo pixels in a block. Cracks and bars are thinner than a block, so they need fewer.
CLEAR_MAJORITY, ENOUGH_REBAR, ENOUGH_CRACK = 6, 4, 2
DAMAGE_RANGE = 10.0  # metres; damage beyond it is unlabelled
TEXTURES_PER_TEST_TEXTURE = 9
SCENE_STREAM, FRAME_STREAM, TEXTURE_STREAM = range(3)


class Damage(IntEnum):
    NONE = 1
    CONCRETE = 2
    REBAR = 3


def write_tokaido(
    root: Path, *, scenes: int, frames: int, test_scenes: int, textures: int, width: int = 1920, seed: int = 0
) -> None:
    """Render a data set into ``root``, which must be new or empty.

    Args:
        scenes: training viaducts, numbered from 0.
        frames: photos of each viaduct.
        test_scenes: further viaducts. As in the real download, their labels are listed but not written.
        textures: training close-ups of damaged concrete. The test list gets a ninth as many.
        width: of the 16:9 photos. Labels and depth are a third as wide.
        seed: with the scene and frame numbers, it alone decides what a frame shows.
    """
    check_width(width, BLOCK)
    check_not_negative(scenes=scenes, frames=frames, test_scenes=test_scenes, textures=textures, seed=seed)
    claim_folder(root)

    def photos(split: str, numbers: range) -> list[_ViaductPhoto]:
        return [_ViaductPhoto(split, scene, frame) for scene in numbers for frame in range(frames)]

    test_textures = max(1, round(textures / TEXTURES_PER_TEST_TEXTURE)) if textures else 0
    # The lists follow the pictures, and the main list comes last: a killed run has nothing to train on.
    lists: dict[str, Sequence[_ViaductPhoto | _TexturePhoto]] = {
        "files_puretex_test.csv": [_TexturePhoto("test", textures + i) for i in range(test_textures)],
        "files_puretex_train.csv": [_TexturePhoto("train", i) for i in range(textures)],
        "files_test.csv": photos("test", range(scenes, scenes + test_scenes)),
        "files_train.csv": photos("train", range(scenes)),
    }
    jobs = [job for listed in lists.values() for job in listed]
    write = partial(_write, root=root, width=width, seed=seed)
    rows = dict(zip(jobs, map_on_all_cores(write, jobs, "Rendering", processes=True), strict=True))
    for name, listed in lists.items():
        write_text(root / name, "".join(",".join(rows[job]) + "\n" for job in listed))


@lru_cache(maxsize=2)
def viaduct_scene(seed: int, scene: int) -> tuple[Viaduct, Scene]:
    """What ``case<scene>`` shows. The scene's defects know their true size and their host."""
    rng = np.random.default_rng([seed, SCENE_STREAM, scene])
    viaduct = Viaduct.random(rng)
    return viaduct, viaduct.scene(rng)


def viaduct_shot(seed: int, scene: int, frame: int, width: int) -> tuple[Camera, float]:
    """The camera and the exposure of one frame."""
    rng = np.random.default_rng([seed, FRAME_STREAM, scene, frame])
    view = view_of(scene, frame)
    position, target = view.pose(rng, *viaduct_scene(seed, scene))
    focal_mm = round(rng.uniform(*view.focal_mm), 1)
    return Camera(position, target, focal_mm, width, photo_height(width)), view.exposure * rng.uniform(0.8, 1.25)


def component_labels(frame: Frame) -> np.ndarray:
    """(H / 3, W / 3) uint8: each block's class, or unlabelled where no clear majority agrees."""
    majorities = [_votes(frame.labels == component.value) >= CLEAR_MAJORITY for component in Component]
    return np.select(majorities, list(Component), UNLABELLED).astype(np.uint8)


def damage_labels(frame: Frame) -> np.ndarray:
    """(H / 3, W / 3) uint8, unlabelled on the edges of spalls and on damage that is too far away."""
    crack, spall, rebar = (_votes(frame.marks & mark.value > 0) for mark in (Mark.CRACK, Mark.SPALL, Mark.REBAR))
    too_far = _votes((frame.marks > 0) & (frame.depth > DAMAGE_RANGE)) > 0
    first_that_holds = {
        UNLABELLED: too_far,
        Damage.REBAR: rebar >= ENOUGH_REBAR,
        Damage.CONCRETE: (spall >= CLEAR_MAJORITY) | (crack >= ENOUGH_CRACK),
        Damage.NONE: BLOCK**2 - spall >= CLEAR_MAJORITY,
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), UNLABELLED).astype(np.uint8)


def encoded_depth(frame: Frame) -> np.ndarray:
    """(H / 3, W / 3) uint16: the depth at each block's centre, clipped to the format's range."""
    metres = frame.depth[BLOCK // 2 :: BLOCK, BLOCK // 2 :: BLOCK]
    return quantised_depth(metres, NEAREST_DEPTH, FARTHEST_DEPTH, np.uint16)


@dataclass(frozen=True)
class _ViaductPhoto:
    split: str
    scene: int
    frame: int

    def write(self, root: Path, width: int, seed: int) -> list[str]:
        camera, exposure = viaduct_shot(seed, self.scene, self.frame, width)
        frame = render(viaduct_scene(seed, self.scene)[1], camera, exposure)
        name = f"image_case{self.scene}_frame{self.frame}"
        photo = f"img_syn_raw/{self.split}/{name}_Scene.png"
        labels = {
            f"synthetic/{self.split}/labcmp/{name}.bmp": component_labels,
            f"synthetic/{self.split}/labdmg/{name}.bmp": damage_labels,
            f"synthetic/{self.split}/depth/{name}.png": encoded_depth,
        }
        write_photo(root / photo, frame.photo)
        if self.split == "train":
            for path, derive in labels.items():
                write_picture(root / path, derive(frame))
        view = view_of(self.scene, self.frame)
        facts = (camera.focal_mm, view.shows_components, view.shows_damage)
        return [*map(_as_listed, (photo, *labels)), *map(str, facts)]


@dataclass(frozen=True)
class _TexturePhoto:
    split: str
    number: int

    def write(self, root: Path, width: int, seed: int) -> list[str]:
        rng = np.random.default_rng([seed, TEXTURE_STREAM, self.number])
        frame = render_concrete_wall(rng, width, photo_height(width))
        photo = f"images_puretex/image_{self.number}.png"
        label = f"synthetic_puretex/labdmg/image_{self.number}.bmp"
        write_photo(root / photo, frame.photo)
        if self.split == "train":
            write_picture(root / label, damage_labels(frame))
        return [_as_listed(photo), _as_listed(label)]


def _write(job: _ViaductPhoto | _TexturePhoto, root: Path, width: int, seed: int) -> list[str]:
    """Write one photo and its labels, and return the fields of its csv row."""
    return job.write(root, width, seed)


def _votes(mask: np.ndarray) -> np.ndarray:
    """How many pixels of each block are set."""
    rows = reduce(np.add, (mask.view(np.uint8)[offset::BLOCK] for offset in range(BLOCK)))
    return reduce(np.add, (rows[:, offset::BLOCK] for offset in range(BLOCK)))


def _as_listed(path: str) -> str:
    return f".\\{PureWindowsPath(path)}"
