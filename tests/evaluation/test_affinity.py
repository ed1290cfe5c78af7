import numpy as np
import pytest
from PIL import Image

from mmseg_shm.evaluation.affinity import agreement, neighbour_pairs, pair_counts, random_pairs


def cells(rows, dtype):
    """Each value fills one cell of the finest scale."""
    return np.array(rows, dtype).repeat(4, 0).repeat(4, 1)


def test_counts_by_hand():
    labels, depth = cells([[0, 0, 1, 1, 255, 1]], np.uint8), cells([[5, 5.1, 5.2, 9, 9, 0]], np.float32)
    # Of five pairs: alike in both; alike in depth alone; alike in class alone; and two with an invalid pixel.
    assert pair_counts(labels, depth, neighbour_pairs(1), 0.195)[0].tolist() == [[0, 1], [1, 1]]


def test_every_dilated_neighbour_is_paired_once():
    pairs = {frozenset(pair) for pair in zip(*neighbour_pairs(2)((5, 5)), strict=True)}
    assert len(pairs) == len(neighbour_pairs(2)((5, 5))[0]) == 2 * 15 + 2 * 9
    assert {other for pair in pairs if 12 in pair for other in pair} == {0, 2, 4, 10, 12, 14, 20, 22, 24}


def test_kappa_by_hand():
    assert agreement(np.array([[20, 5], [10, 15]])) == pytest.approx((50, 0.7, 0.5, 0.4))


def test_unrelated_tasks_match_often_but_only_by_chance():
    rng = np.random.default_rng(0)
    labels, depth = cells(rng.integers(8, size=(64, 64)), np.uint8), cells(rng.uniform(1, 9, (64, 64)), np.float32)
    result = agreement(pair_counts(labels, depth, random_pairs(50_000, rng), 0.195)[0])
    assert result.matched > 0.8
    assert result.kappa == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("pairs", ["neighbours", "random"])
def test_the_command_is_repeatable(run_cli, quakecity_root, capsys, tmp_path, pairs):
    outputs = []
    for _ in range(2):
        config = "mti-net_hr18s_1xb22-200e_quakecity-544x960"
        run_cli("affinity", config, "--data-root", quakecity_root, "--pairs", pairs, "--out", tmp_path / "a.png")
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
    assert "| 1/32" in outputs[0]
    assert "nan" not in outputs[0]
    assert Image.open(tmp_path / "a.png").width == 1800
