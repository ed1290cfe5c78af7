"""``init`` on the root of an export, on several at once, and on photos that repeat each other."""

import base64
import io
import json
import shutil

import cv2
import numpy as np
import pytest
from mmseg.registry import DATASETS
from PIL import Image

from mmseg_shm.configs import load_config

SQUARE = [(10, 10), (30, 10), (30, 30), (10, 30)]  # 400 pixels, in a photo of 64 by 48.
SPELLINGS = {
    "clean": lambda text: text,
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "with empty lines": lambda text: text.replace("\n", "\n\n") + "\n",
}
spellings = pytest.mark.parametrize("spelt", SPELLINGS.values(), ids=SPELLINGS)


@pytest.fixture(autouse=True)
def _in_a_clean_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mask(*values, dtype=np.uint8):
    """Ten columns, 480 pixels, of each value."""
    pixels = np.zeros((48, 64, *np.shape(values[0])), dtype)
    for place, value in enumerate(values):
        pixels[:, 10 * place : 10 * place + 10] = value
    return Image.fromarray(pixels)


def with_palette(indices, *colours):
    image = mask(*indices)
    image.putpalette([0, 0, 0, *np.ravel(colours)])
    return image


def names_in(split):
    dataset = DATASETS.build(load_config("own.py")[f"{split}_dataloader"].dataset)
    dataset = getattr(dataset, "dataset", dataset)
    return [dataset.get_data_info(index)["name"] for index in range(len(dataset))]


@spellings
def test_cvat_xml(save, counts, spelt):
    shapes = """<polygon label="spall" points="10,10;30,10;30,30;10,30" z_order="1"/><tag label="dusk"/>
        <box label="spall" xtl="0" ytl="0" xbr="35" ybr="35"/><Polyline Label="crack" points="0.5,40.5;49.5,40.5"/>
        <mask label="rust" rle="1, 4, 3" left="50" top="2" width="4" height="2"/>"""
    images = "\n".join(f'<image name="a/{name}.jpg" width="64" height="48">{shapes}</image>' for name in "xy")
    save("export/annotations.xml", spelt(f'<?xml version="1.0"?>\n<annotations>{images}</annotations>'))
    for name in "xy":
        save(f"export/images/a/{name}.jpg")
    assert counts(None, "export") == (2, {"spall": 800, "crack": 300, "rust": 8})


@spellings
@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_yolo_as_roboflow_exports_it(save, counts, spelt, separator):
    folders = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    save("export/data.yaml", spelt(f"{folders}Names:\n  0: unused\n  1: spall\n"))
    line = separator.join(map(str, [1, *np.ravel(np.divide(SQUARE, (64, 48)))]))
    for name in ("train/{}/a", "train/{}/sound", "valid/{}/b"):
        save(f"export/{name.format('images')}.jpg")
        if "sound" not in name:
            save(f"export/{name.format('labels')}.txt", spelt(line + "\n"))
    assert counts(None, "export") == (3, {"spall": 800})
    assert names_in("val") == ["b"]


def test_listed_images_without_a_photo_are_counted(save, run_cli, capsys):
    images = [dict(id=number, file_name=f"{name}.jpg", width=64, height=48) for number, name in enumerate("abcde")]
    shapes = [dict(image_id=one["id"], category_id=1, segmentation=[np.ravel(SQUARE).tolist()]) for one in images]
    save("labels.json", dict(images=images, annotations=shapes, categories=[dict(id=1, name="spall")]))
    for name in "abc":
        save(f"photos/{name}.jpg")
    run_cli("init", "--images", "photos", "--labels", "labels.json", "--out", "own.py")
    assert "2 images that labels.json lists were not found" in capsys.readouterr().out


def test_a_mistyped_yolo_split_is_named(save, cli_error):
    save("export/data.yaml", "train: images/train\nval: images/vall\nnames: [spall]\n")
    for split in ("train", "val"):
        save(f"export/images/{split}/a.jpg")
    assert "names images/vall, which is not in" in cli_error("init", "--labels", "export", "--out", "own.py")


@spellings
@pytest.mark.parametrize("table", ["Pixel Value, Class\n0, background\n1, crack", "CLASS;pixel value\ncrack;1,0"])
def test_roboflow_masks(save, counts, spelt, table):
    for split in ("train", "valid", "test"):
        save(f"export/{split}/{split}_jpg.rf.0a.jpg")
        save(f"export/{split}/{split}_jpg.rf.0a_mask.png", mask(1))
        save(f"export/{split}/_classes.csv", spelt(table))
    assert counts(None, "export") == (2, {"crack": 960})
    assert names_in("test") == ["test_jpg.rf.0a"]


@pytest.mark.parametrize(("rows", "cause"), [("", "names no class"), ("1.5,crack", "line 2 needs a whole number")])
def test_a_broken_table_of_classes_is_named(save, cli_error, rows, cause):
    for split in ("train", "valid"):
        save(f"export/{split}/{split}.jpg")
        save(f"export/{split}/{split}_mask.png", mask(1))
        save(f"export/{split}/_classes.csv", f"Pixel Value,Class\n{rows}")
    assert cause in cli_error("init", "--labels", "export", "--out", "own.py")


def test_label_studios_coco_with_a_box(save, run_cli, counts, capsys):
    images = [dict(id=at, width=64, height=48, file_name=f"upload\\1\\1a2b3c4d-pier_{at}.jpg") for at in range(3)]
    shapes = [dict(image_id=at, category_id=0, segmentation=[np.ravel(SQUARE).tolist()]) for at in range(2)]
    shapes.append(dict(image_id=2, category_id=0, segmentation=[], bbox=[10, 10, 20, 20]))
    save("result.json", dict(images=images, annotations=shapes, categories=[dict(id=0, name="spall")]))
    for number in range(3):
        save(f"photos/pier {number}.jpg")
    assert counts("photos", "result.json") == (3, {"spall": 800})
    run_cli("init", "--images", "photos", "--labels", "result.json", "--out", "again.py")
    assert "1 shapes are only boxes, so their pixels are unlabelled: in pier 2.jpg" in capsys.readouterr().out


@pytest.mark.parametrize("folder", ["SegmentationClass", "SegmentationClassPNG"])
def test_labelmes_voc_export(save, counts, folder):
    save("voc/class_names.txt", "__ignore__\n_background_\ncrack\nspall")
    save("voc/SegmentationClass/a.npy", "")
    for name in "ab":
        save(f"voc/JPEGImages/{name}.jpg")
        save(f"voc/{folder}/{name}.png", with_palette([1, 2, 2], (128, 0, 0), (0, 128, 0)))
    assert counts(None, "voc") == (2, {"crack": 960, "spall": 1920})


def test_labelme_with_no_size_or_on_a_smaller_copy(save, counts):
    Image.new("L", (32, 24)).save(copy := io.BytesIO(), "PNG")
    smaller = dict(imageData=base64.b64encode(copy.getvalue()).decode(), imageWidth=64, imageHeight=48)
    for name, side, more in (("a", 19, {}), ("b", 9, smaller)):
        save(f"walls/{name}.jpg")
        save(
            f"walls/{name}.json",
            dict(shapes=[dict(label="spall", shape_type="rectangle", points=[(0, 0), (side, side)])], **more),
        )
    assert counts(None, "walls") == (2, {"spall": 800})


RAMP = np.r_[0:256:32, [255] * 8, [0] * 48].astype(np.uint8) * np.ones((48, 1), np.uint8)  # 12 columns above half.
BLANK = np.zeros_like(RAMP)


@pytest.mark.parametrize(
    ("image", "pixels"),
    [
        (mask(65535, dtype=np.uint16), 480),
        (mask(4095, dtype=np.uint16), 480),
        (mask((0, 0, 0, 255)), 480),
        (Image.fromarray(RAMP), 576),
        (Image.fromarray(RAMP * np.uint16(257)), 576),
        (Image.fromarray(np.dstack([RAMP, BLANK, BLANK])), 576),
        (Image.fromarray(np.dstack([BLANK, RAMP])), 576),
        (Image.fromarray(np.dstack([BLANK + 255, BLANK + 255, BLANK + 255, RAMP])), 576),
    ],
)
def test_a_mask_of_one_class_beside_its_photo_needs_no_option(save, counts, image, pixels):
    for name in "ab":
        save(f"walls/{name}.jpg")
        save(f"walls/{name}.png", image)
    photos, found = counts(None, "walls")
    assert (photos, list(found.values())) == (2, [2 * pixels])


def test_palettes_that_differ_never_swap_classes(save, counts, cli_error):
    red, green = (255, 0, 0), (0, 255, 0)
    for name, image in dict(a=with_palette([1, 2, 2], red, green), b=with_palette([1], green)).items():
        save(f"photos/{name}.jpg")
        save(f"masks/{name}.png", image)
    refusal = cli_error("init", "--images", "photos", "--labels", "masks", "--class", "crack=1", "--out", "own.py")
    assert "The index 1 is #ff0000 in masks/a.png, but #00ff00 in masks/b.png" in refusal
    assert counts("photos", "masks", "--class", "crack=255,0,0", "spall=0,255,0") == (2, {"crack": 480, "spall": 1440})


def test_a_class_that_a_source_does_not_label_is_unlabelled_there(save, counts, run_cli):
    save("bridge/data.yaml", "train: images\nnames: [Crack, spall]")
    for name in "abc":
        save(f"tunnel/photos/{name}.jpg")
        save(f"tunnel/masks/{name}.png", mask(255))
        save(f"bridge/images/{name}.jpg")
        save(f"bridge/labels/{name}.txt", "0 0 0 .25 0 .25 .5 0 .5\n1 .5 0 1 0 1 .5 .5 .5")
    assert counts(None, "tunnel", "--labels", "bridge", "--class", "crack=255") == (6, {"crack": 2592, "spall": 2304})
    tunnel, bridge = (DATASETS.build(one)[0] for one in load_config("own.py").train_dataloader.dataset.dataset.datasets)
    assert [np.unique(one["gt_seg_map_spall"]).tolist() for one in (tunnel, bridge)] == [[255], [0, 1]]
    brief = [
        "model.pretrained=None",
        "model.backbone.depths=1,1,1,1",
        "train_cfg.max_iters=1",
        "default_hooks.checkpoint=None",
    ]
    run_cli(
        "train", "own.py", "--cfg-options", *brief, "train_dataloader.num_workers=0", "val_dataloader.num_workers=0"
    )


def test_an_inspections_masks_are_labels(save, counts, run_cli):
    for name in ("a", "sub/b"):
        save(f"photos/{name}.jpg")
        save(f"drawn/{name}.png", mask(7, 9, 9))
    run_cli(
        "inspect", "photos", "--masks", "drawn", "--class", "Riss=7", "rust=9", "--kind", "Riss=crack", "--out", "out"
    )
    assert counts(None, "out") == (2, {"Riss": 960, "rust": 1920})


@pytest.fixture
def sites(save):
    """Ten sites, each with three overlapping frames, a turned copy under another name, and a Roboflow pair."""
    rng = np.random.default_rng(0)

    def wall(width):
        grain = cv2.GaussianBlur(rng.normal(0, 1, (120, width)), (0, 0), 1.5) * 120
        return (128 + grain + cv2.resize(rng.normal(0, 25, (6, width // 20)), (width, 120))).clip(0, 255).astype("u1")

    for site in range(10):
        whole = wall(280)
        photos = {f"frame{3 * site + at}": whole[:, 60 * at : 60 * at + 160] for at in range(3)}
        photos |= {f"turned{site}": whole[::-1, :160] // 2 + 50}
        photos |= {f"x{site}_jpg.rf.{code}": wall(160) for code in ("0a", "ff")}
        for name, photo in photos.items():
            save(f"photos/{name}.jpg", Image.fromarray(photo))
            save(f"masks/{name}.png", Image.fromarray(np.eye(120, 160, dtype=bool)))


def test_copies_and_neighbouring_frames_are_held_out_together(sites, run_cli):
    run_cli("init", "--images", "photos", "--labels", "masks", "--val-share", 0.3, "--out", "own.py")
    held_out = set(names_in("val"))
    assert 18 <= len(held_out) < 22
    for site in range(10):
        views = {f"turned{site}", *(f"frame{3 * site + at}" for at in range(3))}
        for group in (views, {f"x{site}_jpg.rf.0a", f"x{site}_jpg.rf.ff"}):
            assert group <= held_out or not group & held_out


def test_check_reports_near_duplicates_across_splits(sites, run_cli, capsys, tmp_path):
    (tmp_path / "val").mkdir()
    for name in ("turned4", "x2_jpg.rf.ff", "x3_jpg.rf.0a", "x3_jpg.rf.ff"):
        shutil.move(f"photos/{name}.jpg", "val")
    folders = ("--images", "photos", "--labels", "masks", "--val-images", "val", "--val-labels", "masks")
    run_cli("init", *folders, "--out", "own.py")
    run_cli("check", "own.py")
    said = capsys.readouterr().err
    assert f"turned4.jpg (val) is nearly the same as {tmp_path}/photos/frame12.jpg (train)" in said
    assert "2 photos have a near-duplicate in train" in said
    assert said.count("nearly the same") == 2


def coco(names):
    images = [dict(id=number, file_name=name, width=64, height=48) for number, name in enumerate(names)]
    shapes = [dict(image_id=one["id"], category_id=1, segmentation=[np.ravel(SQUARE).tolist()]) for one in images]
    return dict(images=images, annotations=shapes, categories=[dict(id=1, name="spall")])


@pytest.mark.parametrize(
    ("photos", "listed"),
    [(["a/0.jpg", "b/0.jpg"], ["images/a/0.jpg", "images/b/0.jpg"]), (["0.jpg", "day2/1.jpg"], ["0.jpg", "1.jpg"])],
)
def test_coco_names_with_more_or_fewer_folders(save, counts, photos, listed):
    for name in photos:
        save(f"export/images/{name}")
    save("export/result.json", coco(listed))
    assert counts(None, "export") == (2, {"spall": 800})


def test_cocos_own_layout(save, counts):
    for split in ("train2017", "val2017"):
        save(f"export/{split}/{split}.jpg")
        save(f"export/annotations/instances_{split}.json", coco([f"{split}.jpg"]))
    assert counts(None, "export") == (2, {"spall": 800})
    assert names_in("val") == ["val2017"]


def test_a_cvat_project_with_the_same_names_in_two_subsets(save, counts, cli_error):
    shapes = '<polygon label="spall" points="10,10;30,10;30,30;10,30"/><points label="marker" points="3,3"/>'
    images = ""
    for subset, drawn in (("Train", shapes), ("Validation", "")):
        save(f"export/images/{subset}/0.jpg")
        images += f'<image name="0.jpg" subset="{subset}" width="64" height="48">{drawn}</image>'
    save("export/annotations.xml", f"<annotations>{images}</annotations>")
    assert counts(None, "export/annotations.xml") == (2, {"spall": 400})
    save("export/images/default/1.jpg")
    assert "none of the splits" in cli_error("init", "--labels", "export", "--out", "other.py")


def test_yolo_takes_the_nearest_names_and_can_skip_photos(save, counts):
    save("data.yaml", "train: images\nnames: [crack, spall]")
    save("export/classes.txt", "spall\ncrack")
    for name in "abc":
        save(f"export/images/{name}.jpg")
    for name in "ab":
        save(f"export/labels/{name}.txt", " ".join(map(str, [0, *np.ravel(np.divide(SQUARE, (64, 48)))])))
    assert counts(None, "export", "--unlabelled", "skip") == (2, {"spall": 800})


def test_splits_that_number_their_classes_differently_are_refused(save, cli_error):
    for split, table in (("train", "1,crack\n2,spall"), ("valid", "1,spall\n2,crack")):
        save(f"export/{split}/{split}.jpg")
        save(f"export/{split}/{split}_mask.png", mask(1, 2))
        save(f"export/{split}/_classes.csv", f"Pixel Value,Class\n{table}")
    assert "1 is crack in export/train, but spall" in cli_error("init", "--labels", "export", "--out", "own.py")


def test_an_index_of_a_palette_with_a_white_background(save, counts):
    for name in "ab":
        image = mask(1)
        image.putpalette([255, 255, 255, 0, 0, 0])
        save(f"export/images/{name}.jpg")
        save(f"export/masks/{name}.png", image)
    assert counts(None, "export", "--class", "crack=1") == (2, {"crack": 960})


def test_a_source_of_sound_surfaces_is_background(save, run_cli, cli_error, capsys):
    for source, value in (("cracks", 128), ("spalls", 64), ("sound", 0)):
        for name in "ab":
            save(f"{source}/images/{name}.jpg")
            save(f"{source}/masks/{name}.png", mask(value))
    arguments = ["init", *(f"--labels={source}" for source in ("cracks", "spalls", "sound")), "--out", "own.py"]
    assert "rust=7 fits no source" in cli_error(*arguments, "--class", "crack=128", "spall=64", "rust=7")
    run_cli(*arguments, "--class", "crack=128", "spall=64")
    capsys.readouterr()
    run_cli("check", "own.py", "--json")
    found = json.loads(capsys.readouterr().out)
    assert sum(found[split]["pixels"]["crack"]["background"] for split in ("train", "val")) == 4 * 48 * 64 - 960
