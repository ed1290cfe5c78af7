import csv
import math
import os
import shutil
from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree
from selenium import webdriver

from mmseg_shm.inspection.gauge import Gauge
from mmseg_shm.inspection.rules import load_rules
from mmseg_shm.io.camera import Camera
from mmseg_shm.kinds import KindChoices, settle
from mmseg_shm.layers import CLEAR, Layer

OFFLINE = ("background-networking", "component-update", "sync", "quic", "gpu")


@pytest.fixture(scope="session")
def draw_crack():
    """A photo of dark lines of exact width with flat ends, its mask, and the lines' true length."""

    def draw(lines, width, size=(400, 400), mask_width=None, blur=0.6, noise=3.0):
        dense = [
            np.vstack([np.linspace(*ends, 2 + int(4 * math.dist(*ends))) for ends in pairwise(line)]) for line in lines
        ]
        near = cv2.polylines(
            np.zeros(size, np.uint8), [one.astype(np.int32) for one in dense], False, 1, int(mask_width or width) + 8
        )
        pixels = np.argwhere(near)[:, ::-1]
        distance = np.full(size, np.inf)
        for points in dense:
            distances, nearest = KDTree(points).query(pixels)
            for end, inner in ((0, 1), (len(points) - 1, len(points) - 2)):
                distances[(nearest == end) & ((pixels - points[end]) @ (points[end] - points[inner]) > 0)] = np.inf
            distance[near > 0] = np.minimum(distance[near > 0], distances)
        covered = (np.minimum(distance + 0.5, width / 2) - np.maximum(distance - 0.5, -width / 2)).clip(0, 1)
        grey = cv2.GaussianBlur(170 - 140 * covered, (0, 0), blur) + np.random.default_rng(0).normal(0, noise, size)
        return SimpleNamespace(
            photo=np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3),
            mask=(distance <= (mask_width or width) / 2).view(np.uint8),
            length=sum(np.hypot(*np.diff(points, axis=0).T).sum() for points in dense),
        )

    return draw


@pytest.fixture(scope="session")
def measure():
    """The findings in a photo with a mask of the named classes, which count from 1."""

    def run(photo, mask, classes=("crack",), components=None, depth=None, material="reinforced", **settings):
        layers = [Layer("damage", ["background", *classes], [CLEAR, *[(255, 0, 0)] * len(classes)])]
        maps = {"damage": mask}
        if components is not None:
            layers.append(Layer("component", ["sky", "column", "beam"], [CLEAR, (0, 255, 0), (0, 0, 255)]))
            maps["component"] = components
        gauge = Gauge(load_rules(material=material), **settings)
        camera = Camera().with_lens(gauge.focal_mm, gauge.sensor_mm)
        return gauge.inspect(photo, camera, settle(layers, KindChoices()), maps, depth)

    return run


@pytest.fixture
def drawn_folder(draw_crack, tmp_path):
    """Writes photos of a crack, 4 pixels wide in the first and 2 more in each next, and returns inspect's arguments."""

    def write(*names, exif=None):
        for number, name in enumerate(names):
            drawn = draw_crack([[(20, 30), (180, 110)]], 4 + 2 * number, size=(150, 200))
            photo, mask = tmp_path / "photos" / name, (tmp_path / "masks" / name).with_suffix(".png")
            for path in (photo, mask):
                path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(drawn.photo).save(photo, quality=95, exif=exif or Image.Exif())
            Image.fromarray(255 * drawn.mask).save(mask)
        return ["inspect", tmp_path / "photos", "--masks", tmp_path / "masks", "--out", tmp_path / "out"]

    return write


@pytest.fixture
def drone_tags():
    """A lens of 24 mm on full frame, south-west of Greenwich."""
    exif = Image.Exif()
    exif[0x8769] = {0x920A: 8.8, 0xA405: 24}
    exif[0x8825] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "W", 4: (70.0, 15.0, 36.0), 6: 512.5}
    return exif


@pytest.fixture(scope="session")
def rows():
    def read(folder, name="defects.csv"):
        with (folder / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = ["no-sandbox"] * (os.geteuid() == 0)
    for flag in ("headless", "no-first-run", "window-size=1400,1000", *as_root, *(f"disable-{one}" for one in OFFLINE)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser
