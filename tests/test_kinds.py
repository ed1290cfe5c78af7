import pytest

from mmseg_shm.datasets import quakecity_format, tokaido_format
from mmseg_shm.errors import InputError
from mmseg_shm.kinds import KindChoices, choices_from_words, kind_of, settle, with_kinds
from mmseg_shm.layers import Layer

NAMES = {
    "background": ["crack_free", "NoCrack", "uncracked", "non-damage", "no visible damage", "rustless", "class_0"],
    "scene": ["sky", "Vegetation", "trees"],
    "component": ["steel girder", "window_pane", "PEquipment", "concrete", "non_structural_wall", "Columns"],
    "state": ["moderate", "damage_state_2"],
    "crack": ["ACrack", "north_crack", "crack on beam", "non_structural_crack", "severe cracking", "cracked concrete"],
    "spall": ["Spalling", "wall-spall", "spall with exposed rebar"],
    "rebar": ["ExposedRebars", "corroded rebar"],
    "corrosion": ["beam_corrosion", "rebar rust", "CORROSION"],
    "crack_or_spall": ["concrete_damage", "defects"],
    "defect": ["Efflorescence", "Hollowareas", "class_7"],
    None: ["trail", "crust", "firecracker", "Riss", "裂缝", ""],
}


def layer(*classes):
    return Layer("label", classes, [(9, 9, 9)] * len(classes))


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for kind, names in NAMES.items() for name in names])
def test_whole_words_decide(name, kind):
    assert kind_of(name) == kind


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "crack") for name in ("cracked_beam", "wall_with_crack", "Crack_Road", "pier_no_2_crack")),
        *((name, "component") for name in ("uncracked_wall", "stainless_steel", "wall with no crack", "pier on road")),
        ("corroded_bearing", "corrosion"),
    ],
)
def test_a_defect_outranks_its_place(name, kind):
    assert kind_of(name) == kind


@pytest.mark.parametrize("stated", [*tokaido_format.LAYERS.values(), *quakecity_format.LAYERS.values()])
def test_the_papers_classes_get_their_kinds_in_a_checkpoint_that_states_none(stated):
    assert with_kinds(Layer(stated.name, stated.classes, stated.palette)).kinds == list(stated.kinds)


def test_a_name_that_no_word_settles_is_asked_for():
    with pytest.raises(InputError, match=r"classes are: Riss, Fuge\. Add --kind NAME=KIND"):
        settle([layer("Riss", "beam", "Fuge")], KindChoices())
    (settled,) = settle([layer("Riss", "beam", "sky")], KindChoices({"riss": "crack", "sky": "background"}))
    assert settled.kinds == ["crack", "component", "background"]


@pytest.mark.parametrize(("given", "message"), [({"bean": "crack"}, "classes are beam"), ({"beam": "x"}, "no kind")])
def test_a_misspelt_choice_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        settle([layer("beam")], KindChoices(given))


def test_a_rules_file_adds_words_but_never_makes_ours_match_inside_others():
    choices = choices_from_words({}, {"crack": ["crack", "riss"], "component": ["beam"]}, ["light", "fuge"])
    (settled,) = settle([layer("Haarriss", "no riss", "beam_corrosion", "crack_free", "Fuge", "light")], choices)
    assert settled.kinds == ["crack", "background", "corrosion", "background", "background", "state"]
