"""Works out a model's card from its config: when it is trained, or when a file that has none is opened."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mmseg_shm.configs import type_name
from mmseg_shm.inference.card import ModelCard, OperatingPoint, View
from mmseg_shm.kinds import DEFECT, is_defect, with_kinds
from mmseg_shm.layers import DEPTH, UNSETTLED, Layer, layers_of

# For photos that are larger than a config provides for.
TILE, OVERLAP, LONGEST_WHOLE_SIDE = 1344, 128, 1920
MMSEG_THRESHOLD = 0.3
LEAVES_PHOTO_ALONE = re.compile(r"LoadImageFromFile|Load\w*(Annotation|Label)\w*|Pack\w+")
HEADS_WITHOUT_LOGITS = ("SHMMaskFormerHead", "MaskFormerHead", "Mask2FormerHead", "SideAdapterCLIPHead")
TRAINING_RESIZES = ("ShrinkPhoto", "Resize", "RandomResize", "RandomChoiceResize")

Step = dict[str, Any]


def derive_card(config: Mapping[str, Any], metainfo: Mapping[str, Any], dataloader: Any) -> ModelCard:
    """``dataloader`` holds the settings of the tests whose way of seeing a photo the card is to state."""
    steps = list(pipeline_steps((dataloader or {}).get("dataset")))
    resizes = {view for step in steps if (view := resizing_view(step))}
    foreign = [type_name(step) for step in steps if not resizing_view(step) and not _leaves_photo_alone(step)]
    if len(resizes) > 1:
        foreign.append("more than one size")
    tested = _with_tiles(resizes.pop() if resizes else View(), config["model"])
    training = pipeline_steps((config.get("train_dataloader") or {}).get("dataset"))
    trained_resized = any(type_name(step) in TRAINING_RESIZES for step in training)
    card = card_for(metainfo, tested, trained_resized)
    gives_logits = type_name(_last_head(config["model"])) not in HEADS_WITHOUT_LOGITS
    if point := (config["model"].get("test_cfg") or {}).get("operating_point"):
        card = replace(card, operating_point=OperatingPoint(**point))
    return replace(card, threshold=_threshold(config["model"]), foreign_steps=foreign, gives_logits=gives_logits)


def card_for(metainfo: Mapping[str, Any], tested: View, trained_resized: bool) -> ModelCard:
    # Our data sets took a class that no word settles for a defect, before they stated kinds.
    unknown = DEFECT if "layers" in metainfo else UNSETTLED
    layers = [with_kinds(layer, unknown) for layer in layers_of(metainfo)]
    whole = replace(tested, shrink_to=LONGEST_WHOLE_SIDE) if tested == View() else tested
    views = {layer.name: _layer_view(layer, tested, trained_resized) or whole for layer in layers}
    if depth := bool(metainfo.get("depth")):
        views[DEPTH] = whole
    return ModelCard(layers, depth, views)


def pipeline_steps(dataset: Mapping[str, Any] | None) -> Iterator[Step]:
    """Of a data set's settings, and of those that it wraps."""
    if dataset:
        for inner in dataset.get("datasets") or [dataset.get("dataset")]:
            yield from pipeline_steps(inner)
        yield from dataset.get("pipeline") or ()


def resizing_view(step: Step) -> View | None:
    """The view that does the work of a pipeline's step, if there is one."""
    if type_name(step) == "ShrinkPhoto":
        return View(shrink_to=step["longest_side"])
    if type_name(step) == "Resize" and step.get("scale") and step.keys() <= {"type", "scale", "keep_ratio", "_scope_"}:
        width, height = _pair(step["scale"])
        return View(resize_to=(width, height), keep_ratio=step.get("keep_ratio", False))
    return None


def _layer_view(layer: Layer, tested: View, trained_resized: bool) -> View | None:
    """Defects that were learnt at native size need every pixel, also of a photo that the tests would shrink."""
    is_resized = tested.resize_to or (tested.shrink_to and trained_resized)
    if is_resized or tested.tile or not any(map(is_defect, layer.kinds)):
        return None
    return View(tile=(TILE, TILE), overlap=(OVERLAP, OVERLAP), whole_up_to=tested.shrink_to or LONGEST_WHOLE_SIDE)


def _with_tiles(view: View, model: Mapping[str, Any]) -> View:
    sliding = model.get("test_cfg") or {}
    if sliding.get("mode") != "slide":
        return view
    (height, width), (down, across) = sliding["crop_size"], sliding["stride"]
    is_stock = type_name(model) != "MultiTaskSegmentor"
    return replace(view, tile=(height, width), overlap=(height - down, width - across), averaged=is_stock)


def _last_head(model: Mapping[str, Any]) -> Mapping[str, Any]:
    head = model["decode_head"]
    return head[-1] if isinstance(head, Sequence) else head


def _threshold(model: Mapping[str, Any]) -> float | None:
    head = _last_head(model)
    if (head.get("out_channels") or head.get("num_classes")) != 1 or type_name(model) == "MultiTaskSegmentor":
        return None
    return MMSEG_THRESHOLD if head.get("threshold") is None else head["threshold"]


def _leaves_photo_alone(step: Step) -> bool:
    return bool(LEAVES_PHOTO_ALONE.fullmatch(type_name(step))) and step.get("color_type", "color") == "color"


def _pair(scale: int | Sequence[int]) -> Sequence[int]:
    return (scale, scale) if isinstance(scale, int) else scale
