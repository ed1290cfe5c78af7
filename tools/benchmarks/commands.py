"""Times every command as a user runs it, start-up included, on a small and a large input that it renders first."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mmseg_shm.evaluation.tables import table

MASKFORMER = "maskformer_tiny_tokaido-both"
MTI_NET = "mti-net_hr18s_1xb22-200e_quakecity-544x960"
SIZES = {
    "small": dict(width=384, scenes=3, frames=4, steps=2, pasted=4),
    "large": dict(width=1920, scenes=6, frames=8, steps=40, pasted=24),
}
TOKAIDO = f"{MASKFORMER} --data-root tokaido"
COMMANDS = (
    "--help",
    "synth tokaido tokaido --scenes {scenes} --frames {frames} --width {width} --test-scenes 1 --textures 2 --seed 7",
    "synth quakecity quakecity --flights {scenes} --frames {frames} --width {width} --test-flights 0 --seed 7",
    "init --images quakecity/image --labels quakecity/label/crack --class crack=1 --out own.py",
    "check own.py",
    f"copy-paste {TOKAIDO} --count {{pasted}} --out pasted",
    f"affinity {MTI_NET} --data-root quakecity",
    f"train {TOKAIDO} --work-dir run --cfg-options train_cfg.max_iters={{steps}} default_hooks.logger.interval=1",
    f"test {TOKAIDO} run/iter_{{steps}}.pth --show-dir shown",
    f"submit {TOKAIDO} run/iter_{{steps}}.pth --out submission",
    "plot run",
    f"complexity {MASKFORMER} --size {{width}} {{width}} --no-train",
    "convert-weights run/iter_{steps}.pth converted.pth",
    "export run/iter_{steps}.pth --out model.onnx",
    "inspect tokaido/img_syn_raw/test --model run/iter_{steps}.pth --out found --min-area 200",
    "inspect tokaido/img_syn_raw/test --model model.onnx --out exported --min-area 200",
    "inspect quakecity/image --masks quakecity/label/crack --class crack=1 --mm-per-px 5 --out measured",
)


def run(command: str, folder: str) -> tuple[float, int]:
    """Seconds, and the peak bytes of its largest process."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        program = [str(Path(sys.executable).with_name("mmseg-shm")), *shlex.split(command)]
        _, status, usage = os.wait4(subprocess.Popen(program, cwd=folder, stdout=log, stderr=log).pid, 0)
        log.seek(0)
        if status:
            sys.exit(f"mmseg-shm {command} failed:\n{log.read()[-2000:]}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    sizes = parser.parse_args().sizes
    rows = [[" ".join(command.replace(TOKAIDO, "").split())[:64]] for command in COMMANDS]
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for row, command in zip(rows, COMMANDS, strict=True):
                seconds, peak = run(command.format(**SIZES[size]), folder)
                row += [f"{seconds:.1f}", f"{peak / 1e9:.2f}"]
    print(table(["command", *(f"{size} ({unit})" for size in sizes for unit in ("s", "GB"))], rows))


if __name__ == "__main__":
    main()
