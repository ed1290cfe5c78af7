import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mmseg_shm.errors import InputError
from mmseg_shm.synthetic import quakecity
from mmseg_shm.synthetic.quakecity import survey, write_quakecity

ONE_PHOTO = {"flights": 1, "frames": 1, "test_flights": 0, "width": 16}
TRAIN = [f"A{flight}000{frame}.png" for flight in "1234" for frame in "123456"]
TEST = [f"A5000{frame}.png" for frame in "123456"]
# From the data set's readme.
COLOURS = {
    "component": {
        0: (202, 150, 150),
        1: (198, 186, 100),
        2: (167, 183, 186),
        3: (255, 255, 133),
        4: (192, 192, 206),
        5: (32, 80, 160),
        6: (193, 134, 1),
        100: (70, 70, 70),
    },
    "crack": {0: (0, 0, 0), 1: (255, 0, 0)},
    "spall": {0: (0, 0, 0), 1: (255, 192, 203)},
    "rebar": {0: (0, 0, 0), 1: (255, 255, 50)},
    "ds": {0: (0, 255, 0), 1: (150, 250, 0), 2: (255, 225, 50), 3: (255, 0, 0), 100: (128, 128, 128)},
}
LABEL_FOLDERS = [f"label/{name}" for name in (*COLOURS, "depth")]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("quakecity")
    write_quakecity(root, flights=4, frames=6, test_flights=1, width=320)
    return root


@pytest.fixture(scope="module")
def maps(root):
    """Each kind of label as one array, (frames, height, width)."""
    return {
        folder.name: np.stack([Image.open(folder / name) for name in TRAIN]) for folder in (root / "label").iterdir()
    }


def files(root):
    return {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}


def test_the_layout_is_the_real_one(root):
    assert (root / "train.csv").read_bytes() == "\n".join([*TRAIN, ""]).encode()
    assert (root / "test.csv").read_bytes() == "\n".join([*TEST, ""]).encode()
    photos = {f"image/{name}" for name in TRAIN + TEST}
    labels = {f"{folder}/{name}" for folder in LABEL_FOLDERS for name in TRAIN}
    assert files(root) == {"train.csv", "test.csv"} | photos | labels


def test_files_have_the_real_formats(root):
    for folder, mode in zip(["image", *LABEL_FOLDERS], ["RGB", *"PPPPP", "L"], strict=True):
        with Image.open(root / folder / TRAIN[0]) as image:
            assert (image.format, image.mode, image.size) == ("PNG", mode, (320, 180))


@pytest.mark.parametrize("layer", COLOURS)
def test_every_class_occurs_in_several_flights_and_has_its_colour(root, maps, layer):
    assert np.unique(maps[layer]).tolist() == list(COLOURS[layer])
    with Image.open(root / "label" / layer / TRAIN[0]) as image:
        palette = np.reshape(image.getpalette(), (-1, 3))
    for index, colour in COLOURS[layer].items():
        assert tuple(palette[index]) == colour
        pixels_per_flight = (maps[layer] == index).reshape(4, -1).sum(axis=1)
        assert (pixels_per_flight >= 20).sum() >= 3


def test_defects_overlap_and_agree_with_the_damage_state(maps):
    crack, spall, rebar = (maps[name] == 1 for name in ("crack", "spall", "rebar"))
    assert spall[rebar].all()
    assert (crack & spall).any()
    assert set(np.unique(maps["component"][crack | spall])) == {0, 1, 2}
    assert [set(np.unique(maps["ds"][mask])) for mask in (crack, spall, rebar)] == [{1, 2, 3}, {2, 3}, {3}]
    np.testing.assert_array_equal(maps["ds"] == 100, maps["component"] == 100)


def test_depth_and_one_focal_length_put_the_panes_on_the_facades(maps):
    focal = 28 / 36 * 320
    for index, (component, depth) in enumerate(zip(maps["component"], maps["depth"], strict=True)):
        site, flight = survey(0, index // 6)
        camera = flight.camera(index % 6, 320)
        y, x = np.nonzero((component == 4) & (depth < 255))
        rays = np.stack([(x + 0.5 - 160) / focal, (y + 0.5 - 90) / focal, np.ones(x.size)], axis=1)
        points = camera.position + (rays * (1 + 49 / 255 * depth[y, x, None])) @ camera.axes
        beyond_outer_columns = np.abs(points[:, :2]) - np.multiply(site.building.bays, site.building.bay) / 2
        # Panes stand 0.14 to 0.24 m outside the columns' axes, and a grey level is 0.19 m.
        assert beyond_outer_columns.max(axis=1) == pytest.approx(np.full(x.size, 0.19), abs=0.2)


def test_the_sky_is_ignored_and_its_depth_is_clipped(maps):
    sky = maps["depth"][:, 0] == 255
    assert sky.any()
    assert (maps["component"][:, 0][sky] == 100).all()


def test_the_tenth_flight_takes_the_next_letter(tmp_path, monkeypatch):
    monkeypatch.setattr(quakecity, "map_on_all_cores", lambda *_, processes: None)
    write_quakecity(tmp_path, **ONE_PHOTO | {"flights": 9, "test_flights": 1})
    assert (tmp_path / "train.csv").read_text().split()[-1] == "A90001.png"
    assert (tmp_path / "test.csv").read_text() == "B10001.png\n"


@pytest.mark.parametrize(("seed", "same"), [(0, True), (1, False)])
def test_a_frame_depends_only_on_its_seed_and_numbers(root, tmp_path, seed, same):
    write_quakecity(tmp_path, **ONE_PHOTO | {"width": 320, "seed": seed})
    for name in files(tmp_path) - {"train.csv", "test.csv"}:
        assert ((tmp_path / name).read_bytes() == (root / name).read_bytes()) == same


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ({"width": 0}, "multiple of 16 from 16 to 7680"),
        ({"width": 100}, "multiple of 16"),
        ({"flights": -1}, "flights is -1"),
        ({"seed": -1}, "seed is -1"),
        ({"flights": 230, "test_flights": 5}, "235 flights .* last for 234"),
        ({"frames": 10000}, "last for 9999"),
    ],
)
def test_bad_numbers_are_refused_before_anything_is_written(tmp_path, numbers, message):
    with pytest.raises(InputError, match=message):
        write_quakecity(tmp_path / "new", **ONE_PHOTO | numbers)
    assert not (tmp_path / "new").exists()


def test_a_folder_in_use_is_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="not an empty folder"):
        write_quakecity(tmp_path, **ONE_PHOTO)
    assert files(tmp_path) == {"notes.txt"}


def test_a_failed_run_leaves_no_list(tmp_path, monkeypatch):
    def fill_the_disk(*_, processes):
        raise OSError("No space left on device")

    monkeypatch.setattr(quakecity, "map_on_all_cores", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write_quakecity(tmp_path, **ONE_PHOTO)
    assert not files(tmp_path)


def test_the_writer_does_not_import_torch():
    probe = f"import sys, {quakecity.__name__}; assert not {{'torch', 'mmseg'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", probe], check=True)
