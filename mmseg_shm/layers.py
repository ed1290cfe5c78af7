"""Label layers, the one structure that data sets, models, scores and pictures share.

Classes within a layer exclude each other; layers overlap; any pixel of any layer may be unlabelled.
The first layer uses mmseg's own field names, so a single layer is plain mmseg.
A task is a layer or depth; in a list of tasks, depth comes last.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

UNLABELLED = 255
DEFAULT_LAYER = "label"
DEPTH = "depth"
NO_DEPTH = 0.0  # In place of metres, where nothing was measured.
NEAREST_PREDICTION = 0.001  # The least depth that we predict, in metres: 0 means not measured.
UNSETTLED = "unsettled"  # In place of a class's kind.

Colour = tuple[int, int, int]
# A class with this colour leaves the photo as it is in an overlay.
CLEAR = (0, 0, 0)


@dataclass(frozen=True)
class Layer:
    """Named classes with their RGB colours.

    Attributes:
        means: Named subsets of the classes, to average scores over.
        kinds: What each class is, as ``mmseg_shm.kinds`` settles it.
    """

    name: str
    classes: Sequence[str]
    palette: Sequence[Colour]
    means: Mapping[str, Sequence[str]] = field(default_factory=dict)
    kinds: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.kinds:
            object.__setattr__(self, "kinds", [UNSETTLED] * len(self.classes))


def layer_fields(base: str, names: Iterable[str]) -> list[str]:
    """Each layer's field: ``pred_sem_seg`` for the first, then ``pred_sem_seg_damage`` and so on."""
    return [f"{base}_{name}" if index else base for index, name in enumerate(names)]


def task_fields(base: str, depth_field: str, tasks: Iterable[str]) -> list[str]:
    tasks = list(tasks)
    fields = layer_fields(base, (task for task in tasks if task != DEPTH))
    if DEPTH in tasks:
        fields.append(depth_field)
    return fields


def task_names(layers: Iterable[Layer], depth: bool) -> list[str]:
    names = [layer.name for layer in layers]
    return [*names, DEPTH] if depth else names


def to_metainfo(layers: Sequence[Layer], depth: bool) -> dict[str, Any]:
    """mmseg's data set metainfo, in built-in types alone because checkpoints store it."""
    described = [
        {
            "name": layer.name,
            "classes": list(layer.classes),
            "palette": [list(colour) for colour in layer.palette],
            "means": {name: list(classes) for name, classes in layer.means.items()},
            "kinds": list(layer.kinds),
        }
        for layer in layers
    ]
    first = described[0] if described else {"classes": [], "palette": []}
    return {"classes": first["classes"], "palette": first["palette"], "layers": described, "depth": depth}


def layers_of(metainfo: Mapping[str, Any]) -> list[Layer]:
    """The layers of any mmseg data set; a stock one has a single layer."""
    if "layers" in metainfo:
        return [Layer(**layer) for layer in metainfo["layers"]]
    return [Layer(DEFAULT_LAYER, metainfo["classes"], metainfo["palette"])]


def tasks_of(metainfo: Mapping[str, Any]) -> list[str]:
    return task_names(layers_of(metainfo), metainfo.get("depth", False))
