import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mmseg_shm.errors import InputError
from mmseg_shm.synthetic import tokaido
from mmseg_shm.synthetic.defects import Crack, Mark
from mmseg_shm.synthetic.render import Frame, render
from mmseg_shm.synthetic.tokaido import viaduct_scene, viaduct_shot, write_tokaido
from mmseg_shm.synthetic.viaduct import BED_THICKNESS, SLEEPER_HEIGHT

ONE_PHOTO = {"scenes": 1, "frames": 1, "test_scenes": 0, "textures": 0, "width": 48}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("tokaido")
    write_tokaido(root, scenes=6, frames=4, test_scenes=1, textures=2, width=384)
    return root


def rows(root, name):
    return [line.split(",") for line in (root / f"files_{name}.csv").read_text().splitlines()]


def locate(root, listed):
    return root / listed.replace("\\", "/")


def pixels(root, listed):
    with Image.open(locate(root, listed)) as image:
        return np.asarray(image)


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_lists_spell_paths_as_the_real_ones_do(root):
    assert rows(root, "train")[6][:4] == [
        r".\img_syn_raw\train\image_case1_frame2_Scene.png",
        r".\synthetic\train\labcmp\image_case1_frame2.bmp",
        r".\synthetic\train\labdmg\image_case1_frame2.bmp",
        r".\synthetic\train\depth\image_case1_frame2.png",
    ]
    assert rows(root, "test")[0][0] == r".\img_syn_raw\test\image_case6_frame0_Scene.png"
    assert rows(root, "puretex_train")[1] == [
        r".\images_puretex\image_1.png",
        r".\synthetic_puretex\labdmg\image_1.bmp",
    ]
    shapes = [np.shape(rows(root, name)) for name in ("train", "test", "puretex_train", "puretex_test")]
    assert shapes == [(24, 7), (4, 7), (2, 2), (1, 2)]


def test_everything_listed_is_written_but_the_test_labels(root):
    listed = [path for row in rows(root, "train") + rows(root, "puretex_train") for path in row[:4]]
    listed += [row[0] for row in rows(root, "test") + rows(root, "puretex_test")]
    written = {root / path for path in contents(root) if path.suffix != ".csv"}
    assert written == {locate(root, path) for path in listed}


def test_files_have_the_real_formats(root):
    found = []
    for listed in rows(root, "train")[0][:4]:
        with Image.open(locate(root, listed)) as image:
            found.append((image.format, image.mode, image.size))
    label = ("BMP", "L", (128, 72))
    assert found == [("PNG", "RGB", (384, 216)), label, label, ("PNG", "I;16", (128, 72))]


def test_flags_are_mixed_as_in_the_real_set(root):
    components, damage = zip(*(row[5:] for row in rows(root, "train")), strict=True)
    assert set(components) == set(damage) == {"True", "False"}
    assert damage.count("True") / len(damage) == pytest.approx(0.58, abs=0.02)


def test_depth_and_focal_length_put_the_sleepers_on_the_deck(root):
    row = rows(root, "train")[0]
    camera, _ = viaduct_shot(0, scene=0, frame=0, width=384)
    metres = 0.5 + 29.5 * pixels(root, row[3]).astype(float) / 65535
    y, x = np.nonzero((pixels(root, row[1]) == 7) & (metres < 30))
    focal = float(row[4]) / 36 * 128
    points = np.stack([(x + 0.5 - 64) / focal, (y + 0.5 - 36) / focal, np.ones(x.size)]) * metres[y, x]
    heights = camera.position[2] + camera.axes[:, 2] @ points
    sleeper_top = viaduct_scene(0, 0)[0].deck + BED_THICKNESS + SLEEPER_HEIGHT
    assert np.median(heights) == pytest.approx(sleeper_top, abs=0.002)


def test_classes_are_as_unbalanced_as_the_real_ones(root):
    def percent(label, flag):
        labels = [pixels(root, row[label]) for row in rows(root, "train") if row[flag] == "True"]
        counts = np.bincount(np.ravel(labels))
        assert 0 < counts[0] < 0.05 * counts.sum()
        return 100 * counts[1:] / counts[1:].sum()

    for found, real in [(percent(1, 5), [54, 13, 12, 17, 2.9, 0.66, 0.4]), (percent(2, 6), [95.7, 3.6, 0.4])]:
        assert np.abs(np.log2(found / real)).max() < 1


def test_a_tiny_set_shows_every_class_in_several_scenes(root):
    scenes = np.reshape(rows(root, "train")[:16], (4, 4, 7))
    for label, flag, classes in [(1, 5, 7), (2, 6, 3)]:
        showing = np.zeros(classes + 1, int)
        for scene in scenes:
            labels = [pixels(root, row[label]) for row in scene if row[flag] == "True"]
            showing += np.bincount(np.ravel(labels), minlength=classes + 1) >= 20
        assert showing[1:].min() >= 3


def test_defects_lie_on_their_hosts():
    _, scene = viaduct_scene(0, 0)
    for defect in scene.defects:
        points = defect.path if isinstance(defect, Crack) else defect.outline + defect.centre
        assert np.clip(points, defect.host.low, defect.host.high) == pytest.approx(points)
    for number in (1, 3, 4):
        frame = render(scene, *viaduct_shot(0, 0, number, 192))
        assert set(np.unique(frame.labels[frame.marks > 0])) <= {2, 3, 4}
        assert (frame.marks[frame.marks & Mark.REBAR > 0] & Mark.SPALL).all()


def blocks(*specs):
    """A row of 3x3 blocks, each (count, value, value of the other pixels)."""
    return np.hstack([np.where(np.arange(9).reshape(3, 3) < n, a, b) for n, a, b in specs]).astype(np.uint8)


def test_a_component_needs_a_clear_majority():
    frame = Frame(None, blocks((9, 4, 1), (6, 4, 1), (5, 4, 1), (3, 4, 1)), None, None)
    assert tokaido.component_labels(frame).tolist() == [[4, 4, 0, 1]]


@pytest.mark.parametrize(("depth", "expected"), [(3.0, [1, 2, 2, 0, 3]), (25.0, [1, 0, 0, 0, 0])])
def test_damage_is_labelled_when_near(depth, expected):
    crack, spall, rebar = Mark.CRACK, Mark.SPALL, Mark.SPALL | Mark.REBAR
    marks = blocks((0, 0, 0), (3, crack, 0), (7, spall, 0), (5, spall, 0), (4, rebar, spall))
    frame = Frame(None, None, marks, np.full(marks.shape, depth))
    assert tokaido.damage_labels(frame).tolist() == [expected]


def test_depth_is_clipped_at_both_ends():
    depth = np.kron([[0.1, 0.5 + 29.5 / 5, 31, np.inf]], np.ones((3, 3)))
    assert tokaido.encoded_depth(Frame(None, None, None, depth)).tolist() == [[0, 13107, 65535, 65535]]


def test_a_frame_depends_only_on_its_seed_and_numbers(root, tmp_path, monkeypatch):
    monkeypatch.setattr("mmseg_shm.io.progress.usable_cores", lambda: 1)
    for seed in (0, 1):
        write_tokaido(tmp_path / str(seed), scenes=2, frames=1, test_scenes=0, textures=1, width=384, seed=seed)
    first, same, other = contents(root), contents(tmp_path / "0"), contents(tmp_path / "1")
    pictures = [path for path in same if path.suffix == ".png"]
    assert all(same[path] == first[path] != other[path] for path in pictures)


@pytest.mark.parametrize("width", [0, -48, 100, 7728])
def test_a_bad_width_is_refused(tmp_path, width):
    with pytest.raises(InputError, match="multiple of 48 from 48 to 7680"):
        write_tokaido(tmp_path / "new", **ONE_PHOTO | {"width": width})
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["scenes", "frames", "test_scenes", "textures", "seed"])
def test_a_negative_number_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=f"{name} is -1"):
        write_tokaido(tmp_path, **ONE_PHOTO | {name: -1})


@pytest.mark.parametrize("target", [".", "files_train.csv", "files_train.csv/below"])
def test_existing_data_is_never_overwritten(tmp_path, target):
    (tmp_path / "files_train.csv").write_text("real")
    with pytest.raises(InputError, match="Choose"):
        write_tokaido(tmp_path / target, **ONE_PHOTO)
    assert list(contents(tmp_path).values()) == [b"real"]


def test_an_interrupted_run_leaves_no_list(tmp_path, monkeypatch):
    def interrupt_after_one(function, items, description, processes):
        function(items[0])
        raise KeyboardInterrupt

    monkeypatch.setattr(tokaido, "map_on_all_cores", interrupt_after_one)
    with pytest.raises(KeyboardInterrupt):
        write_tokaido(tmp_path, **ONE_PHOTO | {"frames": 2})
    assert {path.suffix for path in contents(tmp_path)} == {".png", ".bmp"}


def test_the_renderer_does_not_import_torch():
    code = f"import sys, {tokaido.__name__}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
