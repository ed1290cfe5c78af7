"""What each class is. This is the one place that reads a class's name; all other code reads its kind."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mmseg_shm.errors import InputError
from mmseg_shm.layers import CLEAR, UNSETTLED, Layer

BACKGROUND = "background"
SCENE = "scene"  # Around the structure, such as sky.
COMPONENT = "component"
STATE = "state"  # A grade of damage for a whole member.
CRACK = "crack"
SPALL = "spall"
REBAR = "rebar"
CORROSION = "corrosion"
CRACK_OR_SPALL = "crack_or_spall"  # Its thin parts are cracks.
DEFECT = "defect"  # Of any other kind.
KINDS = (BACKGROUND, SCENE, COMPONENT, STATE, CRACK, SPALL, REBAR, CORROSION, CRACK_OR_SPALL, DEFECT)

_WORDS = {
    BACKGROUND: "background bg ignore ignored unlabeled unlabelled none",
    SCENE: "sky cloud vegetation tree grass plant terrain ground water river road sidewalk person car vehicle truck "
    "shadow planking",
    COMPONENT: "abutment arch balcony beam bearing bolt brace bridge building cable ceiling column component deck door "
    "drainage ejoint equipment facade floor footing foundation frame girder handrail joint jtape lining pane parapet "
    "pequipment pier pile pillar pipe pylon rail railing roof slab sleeper soffit stair structure tape truss "
    "wall window",
    STATE: "state ds",
    CRACK: "crack acrack microcrack hairline crazing fissure fracture",
    SPALL: "spall spallation",
    REBAR: "rebar reinforcement",
    CORROSION: "corrosion corroded rust rusty",
    CRACK_OR_SPALL: "damage defect",
    DEFECT: "cavity conccor delamination efflorescence formwork graffiti hole hollowarea honeycomb leak leakage moss "
    "patch peeling pothole restformwork rockpocket scaling seepage stain wconccor weathering wetspot foreground",
}
# These decide only in a name with none of the words above: severe_crack and cracked_concrete are cracks.
_WEAK_WORDS = {
    BACKGROUND: "clean good healthy intact normal sound surface",
    COMPONENT: "asphalt brick concrete masonry pavement stainless steel stone timber",
    STATE: "heavy light major medium minor moderate severe slight",
}
KIND_OF_WORD = {word: kind for kind, words in _WORDS.items() for word in words.split()}
KIND_OF_WEAK_WORD = {word: kind for kind, words in _WEAK_WORDS.items() for word in words.split()}
ENDINGS = ("", "s", "es", "d", "ed", "ing")
NEGATIONS = ("no", "non", "not", "un", "without")
TRAILING_NEGATIONS = ("free", "less")
PREPOSITIONS = ("at", "in", "near", "of", "on", "with")
DIRECTIONS = {"diagonal", "horizontal", "longitudinal", "transversal", "transverse", "vertical"}
NUMBER = re.compile(r"(?<![a-z])no[\W_]*\d+")  # As in "pier no. 2".
# The names that init makes up for label values that nobody named.
MADE_UP_NAME = re.compile(r"class_\d+|colour_[0-9a-f]+")


@dataclass(frozen=True)
class KindChoices:
    """What a user says of classes. It overrules the words of their names, and a model's card.

    Attributes:
        by_name: From ``--kind NAME=KIND``.
        by_part: From a rules file: the kind of every class whose name holds the text. The first that fits counts.
        not_defects: From a rules file: whole names.
    """

    by_name: Mapping[str, str] = field(default_factory=dict)
    by_part: Mapping[str, str] = field(default_factory=dict)
    not_defects: Sequence[str] = ()

    def kind(self, name: str) -> str | None:
        name = name.casefold()
        for given, kind in self.by_name.items():
            if given.casefold() == name:
                return kind
        if name in self.not_defects:
            return BACKGROUND
        for part, kind in self.by_part.items():
            if part in name:
                before = _words(name[: name.index(part)])
                return BACKGROUND if before and before[-1] in NEGATIONS else kind
        return None


def choices_from_words(
    by_name: Mapping[str, str], words: Mapping[str, Sequence[str]], not_defects: Sequence[str]
) -> KindChoices:
    """Of a rules file's ``words`` by kind, those that add to ours or differ. Ours are only ever read as whole words."""
    by_part: dict[str, str] = {}
    for kind, own in words.items():
        for word in own:
            if kind_of(word) != kind:
                by_part.setdefault(word, kind)
    return KindChoices(by_name, by_part, [name for name in not_defects if is_defect(kind_of(name) or DEFECT)])


def is_defect(kind: str) -> bool:
    """Also true of a kind that a rules file adds."""
    return kind not in (BACKGROUND, SCENE, COMPONENT, STATE)


def kind_of(name: str) -> str | None:
    """The last known word decides, unless a negation is beside it. What follows "on" or "in" is only the place.

    A defect outranks where it is, in either order: cracked_beam and wall_with_crack are cracks.
    """
    if MADE_UP_NAME.fullmatch(name):
        return BACKGROUND if name == "class_0" else DEFECT
    words = _words(name)
    for vocabulary in (KIND_OF_WORD, KIND_OF_WEAK_WORD):
        decided, is_place = None, False
        for place, word in enumerate(words):
            is_place = is_place or (decided is not None and word in PREPOSITIONS)
            if not (kind := _kind_of_word(word, vocabulary)):
                continue
            if _is_negated(words, place):
                kind = BACKGROUND
            if decided and is_defect(decided) and kind in (COMPONENT, SCENE):
                continue
            if not is_place or (decided in (COMPONENT, SCENE) and is_defect(kind)):
                decided = kind
        if decided:
            return decided
    return None


def names_a_direction(name: str) -> bool:
    return not DIRECTIONS.isdisjoint(_words(name))


def with_kinds(layer: Layer, unknown: str = UNSETTLED) -> Layer:
    """Works out the kinds that ``layer`` does not state. A name that no word settles gets ``unknown``."""
    kinds = []
    for name, colour, kind in zip(layer.classes, layer.palette, layer.kinds, strict=True):
        if kind == UNSETTLED:
            kind = kind_of(name) or UNSETTLED
        if kind == UNSETTLED and tuple(colour) == CLEAR:
            kind = BACKGROUND
        if kind == UNSETTLED:
            kind = COMPONENT if layer.name == COMPONENT else unknown
        kinds.append(kind)
    if set(kinds) == {BACKGROUND, STATE}:  # Among grades of damage, "undamaged" is the lowest.
        grades = zip(layer.classes, kinds, strict=True)
        kinds = [STATE if _words(name) == ["un", "damaged"] else kind for name, kind in grades]
    return replace(layer, kinds=kinds)


def settle(layers: Sequence[Layer], choices: KindChoices) -> list[Layer]:
    """The layers with a kind for every class, or an error that asks for the missing ones."""
    names = [name for layer in layers for name in layer.classes]
    for name, kind in choices.by_name.items():
        if name.casefold() not in map(str.casefold, names):
            raise InputError(f"--kind names {name!r}, but the classes are {', '.join(dict.fromkeys(names))}.")
        if kind not in (*KINDS, *choices.by_part.values()):
            raise InputError(f"--kind {name}={kind} names no kind. Choose from {', '.join(KINDS)}.")
    settled = []
    for layer in layers:
        kinds = [choices.kind(name) or kind for name, kind in zip(layer.classes, layer.kinds, strict=True)]
        settled.append(with_kinds(replace(layer, kinds=kinds)))
    if unsettled := [name for name, kind in named_kinds(settled) if kind == UNSETTLED]:
        raise InputError(
            f"No word says what these classes are: {', '.join(unsettled)}. "
            f"Add --kind NAME=KIND for each, with one of {', '.join(KINDS)}."
        )
    return settled


def named_kinds(layers: Iterable[Layer]) -> list[tuple[str, str]]:
    """Each class of each layer in turn, with its kind."""
    return [pair for layer in layers for pair in zip(layer.classes, layer.kinds, strict=True)]


def _words(name: str) -> list[str]:
    """ExposedRebars, exposed_rebars and "exposed rebars 2" have the same two. Uncracked is "un" and "cracked"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    words: list[str] = []
    for word in re.findall(r"[^\W\d_]+", NUMBER.sub(" ", spaced.casefold())):
        words += [word] if word in KIND_OF_WEAK_WORD else _without_glued_negation(word)
    return words


def _without_glued_negation(word: str) -> list[str]:
    for negation in NEGATIONS:
        if word.startswith(negation) and _kind_of_word(word.removeprefix(negation), KIND_OF_WORD):
            return [negation, word.removeprefix(negation)]
    for negation in TRAILING_NEGATIONS:
        if word.endswith(negation) and _kind_of_word(word.removesuffix(negation), KIND_OF_WORD):
            return [word.removesuffix(negation), negation]
    return [word]


def _kind_of_word(word: str, vocabulary: Mapping[str, str]) -> str | None:
    stems = (word.removesuffix(ending) for ending in ENDINGS)
    return next((vocabulary[stem] for stem in stems if stem in vocabulary), None)


def _is_negated(words: Sequence[str], place: int) -> bool:
    """As no_visible_damage is. In non_structural_crack, "non" negates only the word after it."""
    before, after = words[:place], words[place + 1 : place + 2]
    if "no" in before or "without" in before:
        return True
    return any(word in NEGATIONS for word in before[-1:]) or any(word in TRAILING_NEGATIONS for word in after)
