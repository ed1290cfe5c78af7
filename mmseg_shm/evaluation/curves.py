"""Training curves from the logs in work folders."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from mmseg_shm.errors import InputError

# Each logged name's values by training step.
History = dict[str, dict[int, float]]

SCALE_LOSS = re.compile(r"decode\.s(\d+)\.loss_(.+)")
FINAL_LOSS = re.compile(r"decode\.loss_(.+)")
VALIDATION_SCORE = re.compile(r"(.+\.)?(mIoU|mAcc)|RMSE")
LINE_STYLES = ("-", "--", ":", "-.", (0, (3, 1, 1, 1, 1, 1)))
COLUMNS = 3


def read_history(work_dir: Path) -> History:
    """A later run in the folder replaces the steps from its own first one on, as resuming does."""
    history: History = defaultdict(dict)
    for log in sorted(work_dir.glob("*/vis_data/scalars.json")):
        records = list(_records(log))
        if not any("loss" in record for record in records):
            continue  # A test run.
        first = min(record["step"] for record in records)
        for name, values in history.items():
            history[name] = {step: value for step, value in values.items() if step < first}
        for record in records:
            for name, value in record.items():
                history[name][record["step"]] = value
    if "loss" not in history:
        raise InputError(f"{work_dir} holds no logged loss. Give the --work-dir of a run with more steps.")
    return {name: values for name, values in history.items() if values}


def _records(log: Path) -> Iterator[dict]:
    for line in log.read_text(encoding="utf-8").splitlines():
        if line.endswith("}"):  # A killed run may leave half a line.
            yield json.loads(line)


def panels_of(history: History) -> dict[str, dict[str, str]]:
    """{panel title: {line label: logged name}}: the losses, the validation scores, then each task's losses by scale."""
    panels = {"training loss": {"total": "loss"}}
    by_scale: dict[str, dict[str, str]] = defaultdict(dict)
    for name in history:
        if found := FINAL_LOSS.fullmatch(name):
            panels["training loss"][found[1]] = name
        elif found := SCALE_LOSS.fullmatch(name):
            by_scale[f"{found[2]} loss by scale"] |= {"final": f"decode.loss_{found[2]}", f"1/{found[1]}": name}
        elif VALIDATION_SCORE.fullmatch(name):
            panels[f"validation {name.replace('.', ' ')} ({'m' if name == 'RMSE' else '%'})"] = {"": name}
    return panels | by_scale


def draw_curves(runs: Mapping[str, History]) -> Figure:
    """With one run, colours tell the lines of a panel apart. With several, colours are runs."""
    panels = {run: panels_of(history) for run, history in runs.items()}
    titles = list(dict.fromkeys(title for own in panels.values() for title in own))
    columns, rows = min(COLUMNS, len(titles)), -(-len(titles) // COLUMNS)
    figure = Figure(figsize=(5 * columns, 3.8 * rows), layout="constrained")
    for position, title in enumerate(titles, 1):
        axes = figure.add_subplot(rows, columns, position)
        for number, (run, history) in enumerate(runs.items()):
            for index, (label, name) in enumerate(panels[run].get(title, {}).items()):
                axes.plot(
                    *zip(*sorted(history[name].items()), strict=True),
                    color=f"C{number if len(runs) > 1 else index}",
                    linestyle=LINE_STYLES[index % len(LINE_STYLES) if len(runs) > 1 else 0],
                    marker="o" if not label or len(history[name]) == 1 else "",
                    label=_plain(f"{run} {label}" if len(runs) > 1 or not label else label),
                )
        axes.set(title=_plain(title), xlabel="step", yscale="linear" if title.startswith("validation") else "log")
        if axes.get_yscale() == "log":
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("{x:g}" if axes.get_ylim()[1] < 4 * axes.get_ylim()[0] else "")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    return figure


def _plain(text: str) -> str:
    """matplotlib reads dollar signs as mathematics, and hides a label that starts with an underscore."""
    return text.replace("$", r"\$").lstrip("_")
