import json

from mmseg_shm.evaluation.search import draw_search, read_search

KEYS = ["train_dataloader.batch_size", "optimiser.0.decay"]


def test_a_line_for_each_value_of_the_second_setting(run_cli, cli_error, tmp_path):
    for number, (size, decay, score) in enumerate([(4, 0.1, 60), (2, 0.1, 50), (2, 0.5, 30), (2, 0.5, 40)]):
        (log := tmp_path / f"{number}/run/vis_data").mkdir(parents=True)
        (log / "config.py").write_text(f"train_dataloader = dict(batch_size={size})\noptimiser = [dict(decay={decay})]")
        records = [dict(step=1, loss=2.0), dict(step=1, mIoU=1), dict(step=9, mIoU=score)]
        (log / "scalars.json").write_text("\n".join(map(json.dumps, records)))
    runs = sorted(tmp_path.iterdir())
    lines = draw_search(read_search(runs, KEYS), KEYS).axes[0].lines
    drawn = {line.get_label(): line.get_xydata().tolist() for line in lines}
    assert drawn == {"decay 0.1": [[2, 50], [4, 60]], "decay 0.5": [[2, 35]]}
    run_cli("plot", *runs, "--against", *KEYS, "--out", tmp_path / "search.png")
    assert "no number at batch" in cli_error("plot", *runs, "--against", "batch")
