"""What a new config takes over from a trained model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmseg_shm.configs import READY, READY_CONFIG, READY_MODEL, load_config, type_name
from mmseg_shm.errors import InputError
from mmseg_shm.inference.card import ModelCard
from mmseg_shm.inference.deriving import LONGEST_WHOLE_SIDE
from mmseg_shm.inference.opening import open_model
from mmseg_shm.kinds import BACKGROUND, CRACK, named_kinds
from mmseg_shm.layers import Layer
from mmseg_shm.weights.stored_config import parse_stored_config


class Start(NamedTuple):
    """``kept`` has each new class's place among the model's, or None. ``longest_side`` is that of a shrunk photo."""

    model: dict[str, Any]
    optimiser: dict[str, Any]
    kept: list[int | None]
    longest_side: int | None


def starting_from(source: str, layers: Sequence[Layer], has_depth: bool) -> Start:
    config, card = _config_and_card(source)
    model = config["model"]
    if type_name(model) != "MultiTaskSegmentor":
        raise InputError(f"{source} is a stock model. Fine-tune it with load_from in a config of its own.")
    if card.depth != has_depth:
        raise InputError(f"{source} {'predicts depth. Add' if card.depth else 'has no depth. Leave out'} --depth.")
    kept = kept_classes(card.layers, layers)
    is_same = kept == list(range(len(named_kinds(card.layers))))
    if type_name(model["decode_head"]) == "MTINetHead" and not is_same and max(len(layers), len(card.layers)) > 1:
        raise InputError(f"{source} has a branch for each layer, so with several layers its classes cannot change.")
    model.update(pretrained=source if source == READY else str(Path(source).absolute()), kept_classes=kept)
    (model.get("test_cfg") or {}).pop("operating_point", None)  # It was chosen for the old weights.
    side = next(iter(card.views.values())).shrink_to
    return Start(model, config["optim_wrapper"], kept, side if side != LONGEST_WHOLE_SIDE else None)


def kept_classes(trained: Sequence[Layer], wanted: Sequence[Layer]) -> list[int | None]:
    """By name in any letter case. Failing that, a background is the old background, and a crack the only old crack."""
    old = [(number, *pair) for number, layer in enumerate(trained) for pair in named_kinds([layer])]
    kept: list[int | None] = []
    for layer in wanted:
        names = set(map(str.casefold, layer.classes))
        # Several layers have a background, and the one beside the same classes comes first.
        shared = [len(names & set(map(str.casefold, other.classes))) for other in trained]
        places = sorted(range(len(old)), key=lambda place: -shared[old[place][0]])
        for name, kind in named_kinds([layer]):
            same = [place for place in places if old[place][1].casefold() == name.casefold()]
            alike = [place for place in places if old[place][2] == kind]
            if kind == BACKGROUND or (kind == CRACK and len(alike) == 1):
                same += alike
            kept.append(same[0] if same else None)
    return kept


def _config_and_card(source: str) -> tuple[dict[str, Any], ModelCard]:
    if source == READY:
        return load_config(READY_CONFIG).to_dict(), open_model(READY_MODEL).card
    if Path(source).suffix.lower() == ".onnx":
        raise InputError(f"{source} is an exported model, which has no config. Give its checkpoint.")
    segmenter = open_model(Path(source), "cpu")
    return parse_stored_config(segmenter.network.meta["cfg"], Path(source)), segmenter.card  # type: ignore[attr-defined]
