import numpy as np

from mmseg_shm.datasets.quakecity_format import LAYERS
from mmseg_shm.inspection.gauge import Gauge
from mmseg_shm.inspection.rules import load_rules
from mmseg_shm.io.camera import Camera

GREY = np.full((100, 200, 3), 150, np.uint8)


def test_a_defect_in_its_hosts_own_layer(measure):
    mask = np.zeros((100, 200), np.uint8)
    mask[:, :50], mask[:, 50:100] = 1, 2
    mask[20:40, 10:30], mask[25:30, 15:25], mask[70:80, 60:90], mask[50:60, 150:160] = 3, 4, 5, 5
    found = measure(GREY, mask, ("column", "beam", "spall", "rebar", "rust"))
    hosts = {(one.class_name, one.component, one.component_share) for one in found.defects}
    assert hosts == {("spall", "column", 0.08), ("rebar", "column", 0.01), ("rust", "beam", 0.06), ("rust", None, None)}
    assert [(one.pixels, one.damaged_share) for one in found.components] == [(5000, 0.08), (5000, 0.06)]


def test_quakecitys_damage_states_are_reported_and_are_no_defects():
    maps = {name: np.zeros((100, 200), np.uint8) for name in LAYERS}
    maps["component"][:, 100:], maps["ds"][:, 125:], maps["spall"][10:30, 150:170] = 2, 3, 1
    found = Gauge(load_rules()).inspect(GREY, Camera(), list(LAYERS.values()), maps)
    assert [(one.class_name, one.component, one.damage_state) for one in found.defects] == [
        ("spall", "column", "severe")
    ]
    assert found.damage_states == {"undamaged": 0.625, "severe": 0.375}
    assert [one.damage_states for one in found.components] == [{"undamaged": 1}, {"undamaged": 0.25, "severe": 0.75}]
