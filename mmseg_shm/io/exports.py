"""Finds the photos, the labels and the splits in what a labelling tool has exported."""

import os
from pathlib import Path, PureWindowsPath

from mmseg_shm.errors import InputError
from mmseg_shm.io.files import child_named
from mmseg_shm.io.images import IMAGE_SUFFIXES, find_files
from mmseg_shm.io.labels import yolo
from mmseg_shm.io.labels.declared import VOC_MASKS, inspected_layers, is_voc
from mmseg_shm.io.labels.drawings import read_json, reading
from mmseg_shm.io.pairing import Folders

SPLIT_NAMES = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test", "testing")}
PHOTO_FOLDERS = ("JPEGImages", "images", "image", "img", "photos")
LABEL_FOLDERS = (*VOC_MASKS, "masks", "mask", "labels", "label", "annotations")
COCO_YEARS = ("", "2014", "2017")
REVIEWED = "reviewed"
# Roboflow names these also where a split is empty.
ROBOFLOW_FOLDERS = {"val": ("valid", "images"), "test": ("test", "images")}

Splits = dict[str, Folders]


def find_export(labels: Path, images: Path | None = None) -> Splits:
    """``train``, and ``val`` and ``test`` if the export has them."""
    if not labels.exists():
        raise InputError(f"There is no file or folder {labels}. Check the path.")
    if images and images.resolve() != labels.resolve():
        return _with_voc_lists(folders_of(images, labels))
    if labels.suffix.lower() in (".yaml", ".yml"):
        return _from_yolo(labels)
    if labels.is_file():
        return _from_document(labels)
    if description := yolo.description_in(labels):
        return _from_yolo(description)
    for results in (labels, *labels.resolve().parents[:2]):
        if (results / "inspection.json").is_file():
            return {"train": Folders(_inspected_photos(results), labels_in(labels))}
    whole = folders_of(labels, labels)
    return _in_split_folders(labels, whole) or _with_voc_lists(whole)


def folders_of(images: Path, labels: Path) -> Folders:
    """Either may be the root of an export."""
    is_root = images.resolve() == labels.resolve() or child_named(images, PHOTO_FOLDERS[0])
    return Folders(_photos_in(images) if is_root else images, labels_in(labels))


def labels_in(root: Path) -> Path:
    """Of an inspection, those that were reviewed if there are any."""
    if (root / "inspection.json").is_file():
        root = root / REVIEWED if inspected_layers(root / REVIEWED) else root / "masks"
    if layers := inspected_layers(root):
        if len(layers) > 1:
            raise InputError(f"{root} has several layers. Give the folder of one, such as {root / layers[-1].name}.")
        return root / layers[0].name if (root / "depth").is_dir() else root
    if child_named(root, *PHOTO_FOLDERS, *VOC_MASKS):
        return child_named(root, *LABEL_FOLDERS) or root
    return root


def _photos_in(root: Path) -> Path:
    return child_named(root, *PHOTO_FOLDERS) or root


def _from_document(path: Path) -> Splits:
    """CVAT's one file serves all subsets, and COCO's lie in a folder beside the photos."""
    is_apart = path.parent.name.casefold() == "annotations" and child_named(path.parent.parent, *PHOTO_FOLDERS)
    whole = Folders(_photos_in(path.parent.parent if is_apart else path.parent), path)
    return (path.suffix.lower() == ".xml" and _in_split_folders(path.parent, whole)) or {"train": whole}


def _in_split_folders(root: Path, whole: Folders) -> Splits:
    """As train/images, as images/train, or as train beside annotations."""
    splits, annotations = {}, child_named(root, "annotations") or whole.labels
    for split, words in SPLIT_NAMES.items():
        names = [word + year for word in words for year in COCO_YEARS]
        documents = [f"{start}{name}.json" for start in ("", "instances_") for name in names]
        if folder := child_named(root, *names):
            splits[split] = folders_of(folder, child_named(annotations, *documents) or folder)
        elif images := child_named(whole.images, *names):
            splits[split] = Folders(images, child_named(whole.labels, *names, *documents) or whole.labels)
    if "train" not in splits:
        return {}
    if splits["train"].images.parent == whole.images != root:
        used = [folders.images for folders in splits.values()]
        for folder in sorted(whole.images.iterdir()):
            if folder.is_dir() and folder not in used and find_files(folder, (), IMAGE_SUFFIXES):
                raise InputError(
                    f"{folder} is none of the splits train, val and test. Move it, or give each part its --images."
                )
    return splits


def _with_voc_lists(whole: Folders) -> Splits:
    sets = is_voc(whole.labels) and child_named(whole.labels.parent, "ImageSets")
    if not (folder := sets and child_named(sets, "Segmentation")):
        return {"train": whole}
    lists = {
        split: path
        for split, names in SPLIT_NAMES.items()
        if (path := child_named(folder, *(f"{name}.txt" for name in names)))
    }
    if lists.keys() == {"test"} and (path := child_named(folder, "trainval.txt")):
        lists["train"] = path
    if "train" not in lists or len(lists) == 1:
        return {"train": whole}
    return {split: whole._replace(listed=path) for split, path in lists.items()}


def _from_yolo(description: Path) -> Splits:
    document, root, splits = yolo.read_description(description), description.parent, Splits()
    if (below := root / str(document.get("path", ""))).is_dir() and root.resolve() in below.resolve().parents:
        root = below
    for split, names in SPLIT_NAMES.items():
        given = next(filter(None, map(document.get, names)), None)
        if not given or given in ("null", "~"):
            continue
        if not isinstance(given, str):
            raise InputError(f"{description} has several folders for {split}. Give each with --images and --labels.")
        if (path := _yolo_path(root, given)) is None:
            if PureWindowsPath(given).parts[-2:] == ROBOFLOW_FOLDERS.get(split) and not child_named(root, *names):
                continue
            raise InputError(f"{description} names {given}, which is not in {root}. Mend the path, or delete the line.")
        images, listed = (_photos_in(root), path) if path.is_file() else (path, None)
        labels = root
        for part in images.relative_to(root).parts:
            part = "labels" if part.casefold() == "images" else part
            labels = child_named(labels, part) or labels / part
        if yolo.class_names(labels) not in ([], document["names"]):
            raise InputError(f"Another file near {labels} names other classes than {description} does. Keep one.")
        if (folders := Folders(images, labels, listed=listed)) != splits.get("train"):
            splits[split] = folders
    if "train" not in splits:
        raise InputError(f"{description} names no training photos. Add a line such as train: images")
    return splits


def _yolo_path(root: Path, given: str) -> Path | None:
    """Exports start from a folder above their own, or from one on the machine that made them."""
    steps = [part for part in given.replace("\\", "/").split("/") if part not in ("", ".")]
    parts = [part for part in steps if part != ".."]
    tails = [root.joinpath(*parts[start:]) for start in range(len(parts))]
    return next((path for path in (*tails[:1], root.joinpath(*steps), *tails[1:]) if path.exists()), None)


def _inspected_photos(results: Path) -> Path:
    with reading(results / "inspection.json", "an inspection that knows its photos", "Give them with --images"):
        first = read_json(results / "inspection.json")["photos"][0]
        return Path(os.path.normpath(results / first["file"])).parents[first["photo"].count("/")]
