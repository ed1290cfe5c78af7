"""Finds the files that belong to each photo."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.io.files import read_lines
from mmseg_shm.io.images import IMAGE_SUFFIXES, find_files, find_images, output_names, shown_size
from mmseg_shm.io.labels import yolo
from mmseg_shm.io.labels.coco import read_coco
from mmseg_shm.io.labels.cvat import read_cvat
from mmseg_shm.io.labels.declared import LAYERS_FILE
from mmseg_shm.io.labels.drawings import Drawing
from mmseg_shm.io.labels.files import LabelSource
from mmseg_shm.io.labels.labelme import is_labelme
from mmseg_shm.io.names import NameIndex, PhotoNames, places_in_list, stem_key

MASK_ENDINGS = tuple(
    joint + word for word in ("lab", "label", "labels", "mask", "gt", "seg", "segmentation") for joint in "_-."
)
# What a photo with no label file is: a mistake, not labelled yet, or one in which there was nothing to draw.
# With "report", what would be an error is returned as skipped.
UNLABELLED_CHOICES = ("error", "skip", "background", "report")


class Folders(NamedTuple):
    """``labels`` may be a COCO or CVAT file. ``listed`` is a text file with the names of the photos to use."""

    images: Path
    labels: Path
    depth: Path | None = None
    listed: Path | None = None


class Pair(NamedTuple):
    name: str
    photo: Path
    labels: LabelSource
    depth: Path | None


def depth_index(folder: Path, skip: Sequence[Path] = ()) -> NameIndex[Path]:
    paths = find_images(folder, skip, (*IMAGE_SUFFIXES, ".npy"))
    return NameIndex(((path.relative_to(folder), path) for path in paths), folder, ("_depth", "-depth"))


def without_masks(paths: Sequence[Path]) -> list[Path]:
    """The photos of a folder that also holds their masks, as ``x.jpg`` beside ``x_lab.png`` or ``x.png``."""
    masks = {stem_key(path) + ending for path in paths for ending in MASK_ENDINGS}
    others = {stem_key(path) for path in paths if path.suffix.lower() != ".png"}
    return [
        path
        for path in paths
        if stem_key(path) not in masks and not (path.suffix.lower() == ".png" and stem_key(path) in others)
    ]


def find_labels(
    labels: Path, photos: Sequence[Path], root: Path, skip: Sequence[Path] = (), yolo_blanks: bool = True
) -> list[LabelSource | None]:
    """For each of the ``photos`` below ``root``: its mask, its own file of shapes, or its part of one for all.

    With ``yolo_blanks``, a photo with no text file shows nothing, as it does to YOLO.
    """
    names = [photo.relative_to(root) for photo in photos]
    if labels.is_file():
        return _from_document(labels, photos, root)
    own = {photo.resolve() for photo in photos} if labels.resolve() == root.resolve() else set()
    files: dict[str, list[Path]] = {".json": [], ".xml": [], ".txt": [], "masks": []}
    for path in find_files(labels, skip, (*IMAGE_SUFFIXES, ".json", ".xml", ".txt")):
        if not (own and path.resolve() in own) and path.name != LAYERS_FILE:
            files.get(path.suffix.lower(), files["masks"]).append(path)

    def paired(kind: str, classes: Sequence[str] = ()) -> list[LabelSource | None]:
        index = NameIndex(((path.relative_to(labels), path) for path in files[kind]), labels, MASK_ENDINGS)
        found = zip(map(index.find, names), photos, strict=True)
        return [LabelSource(path, None, photo, classes) if path else None for path, photo in found]

    drawn = paired(".json")
    if (first := next(filter(None, drawn), None)) and is_labelme(first.path):
        return drawn
    if any(masks := paired("masks")):
        return masks
    if any(paired(".txt")):
        if not (classes := yolo.class_names(labels)):
            raise InputError(
                f"{labels} has YOLO's text files, but no data.yaml names their classes. Put one beside it."
            )
        texts = paired(".txt", classes)
        return [source or _blank(photo) for source, photo in zip(texts, photos, strict=True)] if yolo_blanks else texts
    documents = files[".json"] + files[".xml"]
    if any(drawn) or not documents:
        return drawn
    if len(documents) > 1:
        raise InputError(
            f"No file in {labels} has the name of a photo in {root}. "
            "Rename them, or give the path of a COCO or CVAT file."
        )
    return _from_document(documents[0], photos, root)


def read_document(path: Path) -> list[tuple[str, Drawing]]:
    """Each photo's name and shapes in a COCO or CVAT file."""
    return read_cvat(path) if path.suffix.lower() == ".xml" else read_coco(path)


def _from_document(path: Path, photos: Sequence[Path], root: Path) -> list[LabelSource | None]:
    entries = read_document(path)
    sources = [LabelSource(path, drawing) for _, drawing in entries]
    places = places_in_list([PurePath(name) for name, _ in entries], path, photos, root)
    return [None if place is None else sources[place] for place in places]


def pair_files(folders: Folders, unlabelled: str = "error") -> tuple[list[Pair], list[Path]]:
    """The photos with their files, and the photos that were skipped for having no labels. Depth may be missing."""
    check_choice("unlabelled", unlabelled, UNLABELLED_CHOICES)
    images, labels, depth, listed = folders
    given = [folder for folder in (images, labels, depth) if folder]
    if depth and depth.resolve() in (images.resolve(), labels.resolve()):
        raise InputError(f"{depth} is given twice. Keep the depth maps in a folder of their own.")
    photos = find_images(images, given)
    if images.resolve() == labels.resolve():
        photos = without_masks(photos)
    if listed:
        photos = _listed(photos, images, listed)
    sources = find_labels(labels, photos, images, given, yolo_blanks=unlabelled != "skip")
    _check_distinct(photos, sources)
    skipped = [photo for photo, source in zip(photos, sources, strict=True) if not source]
    if len(skipped) == len(photos):
        raise InputError(
            f"No photo in {images} has labels of its name in {labels}, such as {skipped[0].name}. "
            "A mask is named like x.png or x_mask.png, and a LabelMe file like x.json."
        )
    if skipped and unlabelled == "error":
        raise InputError(
            f"{len(skipped)} of {len(photos)} photos have no mask or labels in {labels}, such as {skipped[0]}. Add "
            "them, or say what these photos are: --unlabelled skip, or --unlabelled background if they show nothing."
        )
    if unlabelled == "background":
        sources = [source or _blank(photo) for photo, source in zip(photos, sources, strict=True)]
        skipped = []

    index = depth_index(depth, given) if depth else NameIndex((), images)
    found = zip(output_names(photos, images), photos, sources, strict=True)
    pairs = [
        Pair(name, photo, source, index.find(photo.relative_to(images))) for name, photo, source in found if source
    ]
    if depth and not any(pair.depth for pair in pairs):
        raise InputError(f"No file in {depth} has the name of a photo in {images}. Rename them.")
    return pairs, skipped


def _blank(photo: Path) -> LabelSource:
    return LabelSource(photo, Drawing(photo, shown_size(photo), ()))


def _listed(photos: Sequence[Path], root: Path, listed: Path) -> list[Path]:
    names, chosen = PhotoNames(photos, root), {}
    for name in read_lines(listed):
        if (photo := names.find(name, listed)) is None:
            raise InputError(f"{listed} names {name[:80]!r}, which is no photo in {root}. Mend or delete the line.")
        chosen[photo] = True
    if not chosen:
        raise InputError(f"{listed} names no photo. Add some, or delete the file.")
    return list(chosen)


def _check_distinct(photos: Sequence[Path], sources: Sequence[LabelSource | None]) -> None:
    owners: dict[object, Path] = {}
    for photo, source in zip(photos, sources, strict=True):
        if source and (owner := owners.setdefault(id(source) if source.drawing else source.path, photo)) != photo:
            raise InputError(f"{owner} and {photo} have the same name, so they cannot be paired. Rename one.")
