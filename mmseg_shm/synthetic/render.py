"""From a scene and a camera to a photo with exact labels and depth."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mmseg_shm.synthetic.boxes import FACE_AXES, Box, X, Y, Z
from mmseg_shm.synthetic.camera import Camera
from mmseg_shm.synthetic.daylight import Daylight
from mmseg_shm.synthetic.defects import Defect
from mmseg_shm.synthetic.materials import Surface

BAND_PIXELS = 90_000  # rows are rendered in bands that fit the cache, whatever the picture's size
SKY = -1  # in place of a box's index
SKIN = 0.002  # more than the rounding error of a point on a face
ROOF_SOFTENING = 1.0  # metres added to the headroom, or the shade would end abruptly at the roof's edge
LENS_BLUR_PIXELS = 0.5

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Scene:
    boxes: tuple[Box, ...]
    defects: tuple[Defect, ...]  # later ones cover earlier ones
    daylight: Daylight
    sky_label: int
    roof: Box | None = None  # long in x; it dims the skylight beneath it

    @cached_property
    def defect_bounds(self) -> np.ndarray:
        """(N, 2, 3): each defect's low and high corner."""
        corners = [defect.host.point(*corner) for defect in self.defects for corner in defect.extent]
        return np.reshape(corners, (-1, 2, 3))


@dataclass(frozen=True)
class Frame:
    photo: np.ndarray  # (H, W, 3) uint8 RGB
    labels: np.ndarray  # (H, W) uint8, the label of the box seen
    marks: np.ndarray  # (H, W) uint8, the bits of defects.Mark
    depth: np.ndarray  # (H, W) float32 metres along the optical axis, infinite in the sky


def render(scene: Scene, camera: Camera, exposure: float = 1.0) -> Frame:
    """Cast one ray through the centre of each pixel. ``exposure`` multiplies the light."""
    shape = (camera.height, camera.width)
    photo, depth = np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32)
    labels, marks = np.empty(shape, np.uint8), np.empty(shape, np.uint8)
    label_of = np.array([*(box.label for box in scene.boxes), scene.sky_label], np.uint8)
    box_windows = camera.windows(np.array([box.bounds for box in scene.boxes]))
    defect_windows = camera.windows(scene.defect_bounds)

    band_height = max(1, BAND_PIXELS // camera.width)
    for top in range(0, camera.height, band_height):
        rows = range(top, min(top + band_height, camera.height))
        band = _Band(scene, camera, rows, box_windows)
        albedo = band.albedo()
        band_marks = band.paint_defects(albedo, defect_windows)
        here = slice(rows.start, rows.stop)
        photo[here] = _develop(band.radiance(albedo).reshape(3, *band.shape), exposure)
        labels[here], marks[here], depth[here] = label_of[band.box], band_marks, band.depth
    return Frame(cv2.GaussianBlur(photo, (3, 3), LENS_BLUR_PIXELS), labels, marks, depth)


def _develop(radiance: np.ndarray, exposure: float) -> np.ndarray:
    """(3, H, W) linear light to (H, W, 3) uint8, with soft highlights and a gamma of 2."""
    response = 1 - np.exp(-exposure * np.maximum(radiance, 0))
    return cv2.merge(list((255 * np.sqrt(response)).astype(np.uint8)))


class _Band:
    """What some rows of the picture see. Flat arrays hold the band's N pixels row by row."""

    def __init__(self, scene: Scene, camera: Camera, rows: range, box_windows: np.ndarray) -> None:
        self.scene, self.camera, self.rows = scene, camera, rows
        self.shape = (len(rows), camera.width)
        origin = np.array(camera.position, np.float32)
        rays = _never_parallel(camera.rays(rows))
        self.depth, self.box, axis = self._cast(origin, rays, box_windows)

        self.rays, self.axis = rays.reshape(3, -1), axis.ravel()
        # Sky pixels get a harmless stand-in, which is quicker than leaving them out.
        self.distance = np.where(self.box == SKY, np.float32(1), self.depth).ravel()
        self.points = origin[:, None] + self.rays * self.distance
        normal_to_x, upright = self.axis == X, self.axis != Z
        approach = np.where(normal_to_x, self.rays[X], np.where(upright, self.rays[Y], self.rays[Z]))
        self.facing = (2 * self.axis + (approach < 0)).astype(np.intp)
        self.surface = Surface(
            u=np.where(normal_to_x, self.points[Y], self.points[X]),
            v=np.where(upright, self.points[Z], self.points[Y]),
            upright=upright,
            # A slanted face stretches a pixel in one direction only: take the geometric mean.
            footprint=self.distance / (camera.focal_pixels * np.sqrt(np.abs(approach))),
        )

    def _cast(
        self, origin: np.ndarray, rays: np.ndarray, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pixel's depth, the index of its box, and the axis normal to the face it sees."""
        depth = np.full(self.shape, np.inf, np.float32)
        box, axis = np.full(self.shape, SKY, np.int16), np.zeros(self.shape, np.uint8)
        for index, window in self._overlapping(windows):
            hit, distance, hit_axis = self.scene.boxes[index].intersect(origin, rays[(slice(None), *window)])
            hit &= distance < depth[window]
            np.copyto(depth[window], distance, where=hit)
            np.copyto(box[window], index, where=hit)
            np.copyto(axis[window], hit_axis, where=hit)
        return depth, box, axis

    def _overlapping(self, windows: np.ndarray) -> Iterator[tuple[int, Window]]:
        """The index of each of the camera's windows that reaches into the band, and its part of the band."""
        left, right = windows[:, 0], windows[:, 2]
        top, bottom = (windows[:, 1::2] - self.rows.start).clip(0, len(self.rows)).T
        for index in np.flatnonzero((left < right) & (top < bottom)).tolist():
            yield index, (slice(top[index], bottom[index]), slice(left[index], right[index]))

    def albedo(self) -> np.ndarray:
        """(3, N) colours of the sound surfaces."""
        materials = list(dict.fromkeys(box.material for box in self.scene.boxes))
        material_of = np.array([*(materials.index(box.material) for box in self.scene.boxes), SKY], np.int16)
        seen = material_of.take(self.box.ravel())
        albedo = np.zeros_like(self.points)
        for index, material in enumerate(materials):
            if (pixels := np.flatnonzero(seen == index)).size:
                _put(albedo, pixels, material.albedo(self.surface[pixels]))
        return albedo

    def paint_defects(self, albedo: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Paint into ``albedo``, and return the band's marks."""
        marks = np.zeros(self.axis.size, np.uint8)
        pixel_at = np.arange(marks.size).reshape(self.shape)
        points = self.points.reshape(3, *self.shape)
        for index, window in self._overlapping(windows):
            defect = self.scene.defects[index]
            host = defect.host
            if not host.is_turned_to(self.camera.position):
                continue
            on_host = (np.abs(points[host.axis][window] - host.offset) < SKIN) & (self.box[window] != SKY)
            for axis, low, high in zip(FACE_AXES[host.axis], host.low, host.high, strict=True):
                on_host &= (low <= points[axis][window]) & (points[axis][window] <= high)
            if (pixels := pixel_at[window][on_host]).size:
                painted, defect_marks = defect.paint(self.surface[pixels], albedo.take(pixels, axis=1))
                _put(albedo, pixels, painted)
                marks[pixels] |= defect_marks.astype(np.uint8)
        return marks.reshape(self.shape)

    def radiance(self, albedo: np.ndarray) -> np.ndarray:
        """(3, N) light that reaches the camera."""
        daylight = self.scene.daylight
        lit = albedo * daylight.irradiance(self.facing, self._sunlit(), self._open_sky())
        radiance = daylight.through_haze(lit, self.distance)
        sky = np.flatnonzero(self.box == SKY)
        _put(radiance, sky, daylight.sky(self.rays.take(sky, axis=1)))
        return radiance

    def _sunlit(self) -> np.ndarray:
        sun = _never_parallel(np.array(self.scene.daylight.sun, np.float32))
        turned_to_sun = np.outer(sun, (-1, 1)).ravel() > 0
        sunlit = turned_to_sun[self.facing] & (self.box.ravel() != SKY)
        pixels = np.flatnonzero(sunlit)
        starts = self.points.take(pixels, axis=1) + SKIN * sun[:, None]
        shaded = np.zeros(pixels.size, bool)
        for box in self.scene.boxes:
            if box.casts_shadow:
                shaded |= box.intersect(starts, sun)[0]
        sunlit[pixels] = ~shaded
        return sunlit

    def _open_sky(self) -> np.ndarray:
        """The share of the sky that the roof leaves open, from the angle that it spans overhead."""
        if (roof := self.scene.roof) is None:
            return np.ones_like(self.distance)
        y, headroom = self.points[Y], roof.low[Z] + SKIN - self.points[Z]
        lifted = headroom + ROOF_SOFTENING
        spanned = np.arctan2(roof.high[Y] - y, lifted) - np.arctan2(roof.low[Y] - y, lifted)
        return 1 - (headroom > 0) * spanned / np.pi


def _never_parallel(directions: np.ndarray) -> np.ndarray:
    """Tilt directions imperceptibly off the axes' planes, since the slab method divides by each component."""
    directions[directions == 0] = 1e-12
    return directions


def _put(colours: np.ndarray, pixels: np.ndarray, values: np.ndarray) -> None:
    """``colours[:, pixels] = values``, several times faster."""
    for channel, channel_values in zip(colours, values, strict=True):
        channel[pixels] = channel_values
