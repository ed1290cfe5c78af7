"""What a model says of itself. The card is plain data, stored in checkpoints and ONNX files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from mmseg_shm.errors import InputError
from mmseg_shm.kinds import named_kinds
from mmseg_shm.layers import DEPTH, Layer, layers_of, task_names, to_metainfo

VERSION = 2
Size = tuple[int, int]


@dataclass(frozen=True)
class View:
    """How a task sees a photo: resized or not, and then whole or in tiles.

    Attributes:
        shrink_to: A photo with a longer side is shrunk to this one.
        resize_to, keep_ratio: The ``scale`` and ``keep_ratio`` of mmseg's ``Resize``, which also enlarges.
        tile, overlap: (height, width) in pixels.
        whole_up_to: A photo with no longer side than this is not cut into tiles.
        averaged: Tiles lie and combine as in mmseg's sliding window. Otherwise they fade into each other.
    """

    shrink_to: int | None = None
    resize_to: Size | None = None
    keep_ratio: bool = True
    tile: Size | None = None
    overlap: Size = (0, 0)
    whole_up_to: int = 0
    averaged: bool = False

    def __str__(self) -> str:
        text = "at native size"
        if self.shrink_to:
            text = f"shrunk to {self.shrink_to} px"
        elif self.resize_to:
            text = f"resized to {'fit ' if self.keep_ratio else ''}{self.resize_to[0]}x{self.resize_to[1]}"
        if self.tile:
            text += f", in tiles of {self.tile[1]}x{self.tile[0]}"
        if self.whole_up_to:
            text += f" if above {self.whole_up_to} px"
        return text


@dataclass(frozen=True)
class OperatingPoint:
    """A crack's pixel needs the ``least`` confidence, and its piece needs ``sure_pixels`` with the ``sure`` one.

    Confidences are in percent.
    """

    least: int
    sure: int
    sure_pixels: int


@dataclass(frozen=True)
class ModelCard:
    """
    Attributes:
        layers: In the order of the network's channels, with each class's kind. Depth comes last.
        views: By task.
        threshold: For a network with one channel: the second class is where its sigmoid is above this.
            Otherwise the highest score of a layer wins.
        gives_logits: False for MaskFormer, whose scores are shares. None if an exported file does not tell.
        focal_px: The focal length at which depth was learnt, in the pixels that the network sees.
        validation: ``scores`` of these very weights, with the number of ``photos`` and the ``data`` they are from.
        foreign_steps: Steps of its test pipeline that no view can state.
    """

    layers: Sequence[Layer]
    depth: bool
    views: Mapping[str, View]
    threshold: float | None = None
    focal_px: float | None = None
    validation: Mapping[str, Any] | None = None
    foreign_steps: Sequence[str] = ()
    gives_logits: bool | None = None
    operating_point: OperatingPoint | None = None

    @property
    def tasks(self) -> list[str]:
        return task_names(self.layers, self.depth)

    def plain(self) -> dict[str, Any]:
        """In the types that JSON has."""
        layers = to_metainfo(self.layers, self.depth)["layers"]
        return {"version": VERSION, **asdict(self), "layers": layers, "foreign_steps": list(self.foreign_steps)}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], origin: object) -> Self:
        fields = dict(plain)
        if fields.pop("version") > VERSION:
            raise InputError(f"{origin} is from a later release. Upgrade mmseg-shm.")
        views = {task: View(**_with_tuples(view)) for task, view in fields["views"].items()}
        if fields.get("operating_point"):
            fields["operating_point"] = OperatingPoint(**fields["operating_point"])
        return cls(**{**fields, "layers": layers_of(fields), "views": views})

    def __str__(self) -> str:
        lines = []
        for layer in self.layers:
            lines.append(f"  {layer.name}, {self.views[layer.name]}: {describe_kinds([layer])}")
        if self.threshold is not None:
            lines.append(f"  the second class is where the sigmoid is above {self.threshold:g}")
        if point := self.operating_point:
            lines.append(
                f"  a crack is {point.least}% sure, with {point.sure_pixels} pixels that are {point.sure}% sure"
            )
        if self.depth:
            lens = "an unknown lens, so it holds only for the lens of the training photos"
            if self.focal_px:
                lens = f"a focal length of {self.focal_px:.0f} px"
            lines.append(f"  depth, {self.views[DEPTH]}: learnt with {lens}")
        return "\n".join(lines)


def describe_kinds(layers: Sequence[Layer]) -> str:
    """Such as "slab, beam (component); rust (corrosion)"."""
    names: dict[str, list[str]] = {}
    for name, kind in dict.fromkeys(named_kinds(layers)):
        names.setdefault(kind, []).append(name)
    return "; ".join(f"{', '.join(own)} ({kind})" for kind, own in names.items())


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
