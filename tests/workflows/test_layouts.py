"""``init`` and ``check`` on data as labelling tools save it."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

SIZE = (48, 64)
DACL10K = (  # noqa: SIM905
    "Crack ACrack Wetspot Efflorescence Rust Rockpocket Hollowareas Cavity Spalling Graffiti Weathering "
    "Restformwork ExposedRebars Bearing EJoint Drainage PEquipment JTape WConccor"
).split()


@pytest.fixture(autouse=True)
def _in_a_clean_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stripes(mode, *colours):
    """Ten columns of each colour, on black."""
    mask = Image.new(mode, SIZE[::-1])
    for place, colour in enumerate(colours):
        mask.paste(colour, (10 * place, 0, 10 * place + 10, SIZE[0]))
    if mode == "P":
        mask.putpalette(np.random.default_rng(0).integers(256, size=768, dtype=np.uint8).tobytes())
    return mask


def boxes(*labelled, **more):
    """A LabelMe document with a square of the given side in the corner for each label."""
    shapes = [
        {"label": label, "points": [[0, 0], [side - 1, side - 1]], "shape_type": "rectangle"}
        for label, side in labelled
    ]
    return {"shapes": shapes, "imageHeight": SIZE[0], "imageWidth": SIZE[1], **more}


@pytest.mark.parametrize(("folder", "ending"), [("data", "_lab"), ("masks", "_MASK"), ("data/masks", "")])
def test_masks_beside_their_photos_among_stray_files(save, counts, folder, ending):
    for name in ("1.png", "2.JPG", "3.jpeg"):
        save(f"data/{name}")
        save(f"{folder}/{name[0]}{ending}.png", stripes("RGB", (255, 255, 255)))
    for stray in ("Thumbs.db", ".DS_Store", "._1.png", "notes.json", "__MACOSX/1.png"):
        save(f"{folder}/{stray}", "?")
    assert counts("data", folder) == (3, {"foreground": 3 * 480})


def test_pascal_voc_with_its_split_lists(save, counts, tmp_path):
    for name in "abcde":
        save(f"voc/JPEGImages/{name}.jpg")
    for name in "abc":
        save(f"voc/SegmentationClass/{name}.png", stripes("P", 5, 255, 15, 15))
    save("voc/ImageSets/Segmentation/train.txt", "\ufeffa\r\n\r\nC\r\n")
    save("voc/ImageSets/Segmentation/val.txt", "b")
    assert counts("voc", "voc") == (3, {"class_5": 3 * 480, "class_15": 3 * 960})
    assert "val.txt" in (tmp_path / "own.py").read_text()


def test_a_cvat_export_names_its_classes(save, counts):
    save(
        "cvat/labelmap.txt",
        "# label:color_rgb:parts:actions\nrust:9;8;7::\nbackground:0,0,0::\nunused:1,2,3::\nhair: crack:250,50,83::\n",
    )
    for name in "ab":
        save(f"photos/{name}.jpg")
        save(f"cvat/SegmentationClass/{name}.png", stripes("RGB", (250, 50, 83), (9, 8, 7), (9, 8, 7)))
    assert counts("photos", "cvat") == (2, {"rust": 1920, "hair: crack": 960})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], {"Spall": 1800, "rebar": 800, "rust": 200}),
        (["--flatten"], {"Spall": 1000, "rebar": 600, "rust": 200}),
        (["--class", "hole=Spall", "hole=spall", "steel=rebar", "steel=rust"], {"hole": 1800, "steel": 800}),
    ],
)
def test_rust_inside_rebar_inside_a_spall(save, counts, options, expected):
    for name, spall in (("a", "Spall"), ("b", "spall ")):
        save(f"data/{name}.jpg")
        save(f"data/{name}.json", boxes((spall, 30), ("rebar", 20), ("rust", 10)))
    assert counts("data", "data", *options) == (2, expected)


@pytest.mark.parametrize(("choice", "photos"), [("skip", 2), ("background", 3)])
def test_a_photo_with_no_labels_needs_a_decision(save, counts, cli_error, choice, photos):
    for name in "abc":
        save(f"data/{name}.jpg")
    for name in "ab":
        save(f"data/{name}.json", boxes(("crack", 10)))
    assert "--unlabelled skip" in cli_error("init", "--images", "data", "--labels", "data", "--out", "own.py")
    assert counts("data", "data", "--unlabelled", choice) == (photos, {"crack": 200})


def test_dacl10k_trains_and_scores_its_nineteen_classes_as_layers(save, counts, run_cli, tmp_path):
    for split in ("train", "validation"):
        save(f"images/{split}/a.jpg")
        document = boxes(*zip(DACL10K, range(1, 20), strict=True), imageName="a.jpg", imagePath="wrong")
        save(f"annotations/{split}/a.json", document)
    validation = ("--val-images", "images/validation", "--val-labels", "annotations/validation")
    expected = {name: 2 * side**2 for side, name in enumerate(DACL10K, 1)}
    assert counts("images/train", "annotations/train", *validation) == (2, expected)
    options = ("model.pretrained=None", "train_cfg.max_iters=1", "train_dataloader.batch_size=1")
    run_cli("train", "own.py", "--work-dir", "run", "--cfg-options", *options)
    scores = json.loads(next(tmp_path.glob("run/*/vis_data/scalars.json")).read_text().splitlines()[-1])
    per_class = [value for key, value in scores.items() if f".{key}".rpartition(".IoU.")[2] in DACL10K]
    assert (len(per_class), scores["mIoU.layers"]) == (19, pytest.approx(np.mean(per_class)))


@pytest.mark.parametrize("labels", ["data/_annotations.coco.json", "data"])
def test_coco_with_folders_in_its_names_and_an_image_with_no_defect(save, counts, labels):
    images = [{"id": number, "file_name": f"x\\{number}.JPG", "height": 48, "width": 64} for number in range(4)]
    square = {"category_id": 3, "segmentation": [[0, 0, 10, 0, 10, 10, 0, 10]]}
    annotations = [{"image_id": number, **square} for number in range(3)]
    save(
        "data/_annotations.coco.json",
        dict(images=images, annotations=annotations, categories=[{"id": 3, "name": "crack"}]),
    )
    for number in range(4):
        save(f"data/{number}.jpg")
    assert counts("data", labels) == (4, {"crack": 300})


def test_check_names_every_faulty_file(save, run_cli, cli_error, tmp_path):
    for split, names in (("train", "abcdefg"), ("val", "v")):
        for name in names:
            save(f"{split}/photos/{name}.png")
            save(f"{split}/masks/{name}.png", stripes("L", 255))
    folders = ("--val-images", "val/photos", "--val-labels", "val/masks")
    run_cli("init", "--images", "train/photos", "--labels", "train/masks", *folders, "--out", "own.py")
    (tmp_path / "train/masks/a.png").unlink()
    save("train/photos/b.png", "?")
    save("train/masks/c.png", "?")
    save("train/masks/d.png", Image.new("L", (10, 50)))
    save("train/masks/e.png", stripes("L", 77))
    Image.open(tmp_path / "val/photos/v.png").save(tmp_path / "train/photos/f.png", compress_level=0)
    message = cli_error("check", "own.py")
    for fault in (
        "a.png has no labels",
        "photos/b.png cannot",
        "masks/c.png cannot",
        "d.png is 10x50",
        "e.png holds 77",
    ):
        assert fault in message
    assert "f.png (train)" in message
    assert "the 6 faults" in message
    assert Image.open(tmp_path / "work_dirs/own/check.jpg").width > 1000


def test_check_reads_the_papers_data_sets(run_cli, capsys, tokaido_root):
    run_cli("check", "mti-net_hr18s_8xb2-160k_tokaido-all-540x960", "--data-root", tokaido_root)
    out, warnings = capsys.readouterr()
    assert "exposed_rebar" in out
    assert "No train photo has a pixel of the class 'other'" in warnings


@pytest.mark.parametrize(
    ("name", "options", "levels"),
    [
        ("deepcrack", [], {"foreground": 255}),
        ("uav75", ["--class", "crack=255", "planking=204"], {"crack": 255, "planking": 204}),
    ],
)
def test_real_masks_give_opencvs_counts(real_data, counts, name, options, levels):
    masks = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in (real_data(name) / "train_lab").iterdir()]
    expected = {name: sum(int((mask == level).sum()) for mask in masks) for name, level in levels.items()}
    assert counts(real_data(name) / "train_img", real_data(name) / "train_lab", *options) == (len(masks), expected)


def test_real_jpeg_masks_give_opencvs_counts(real_data, counts, tmp_path):
    masks = sorted(real_data("jpeg_crack_masks").glob("*.jpg"))
    shutil.copytree(masks[0].parent, tmp_path / "photos")
    expected = sum(int((cv2.imread(path, cv2.IMREAD_GRAYSCALE) > 127).sum()) for path in masks)
    assert counts("photos", masks[0].parent) == (20, {"foreground": expected})
