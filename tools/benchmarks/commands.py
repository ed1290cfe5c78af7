"""Times every command as a user runs it, start-up included, on a small and a large input that it renders first."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time

from mmseg_shm.evaluation.tables import table

MASKFORMER = "maskformer_tiny_tokaido-both"
MTI_NET = "mti-net_hr18s_1xb22-200e_quakecity-544x960"
SIZES = {
    "small": dict(width=384, rendered="3 --frames 4 --width 384", steps=2, pasted=4),
    "large": dict(width=1920, rendered="6 --frames 8 --width 1920", steps=40, pasted=24),
}
TOKAIDO = f"{MASKFORMER} --data-root tokaido"
LOG_EACH_STEP = "default_hooks.logger.interval=1"
CRACKS = "quakecity/label/crack --class crack=1"
COMMANDS = {
    "--help": "--help",
    "synth tokaido": "synth tokaido tokaido --scenes {rendered} --test-scenes 1 --textures 2 --seed 7",
    "synth quakecity": "synth quakecity quakecity --flights {rendered} --test-flights 0 --seed 7",
    "init": f"init --images quakecity/image --labels {CRACKS} --out own.py",
    "check": "check own.py",
    "copy-paste": f"copy-paste {TOKAIDO} --count {{pasted}} --out pasted",
    "affinity": f"affinity {MTI_NET} --data-root quakecity",
    "train": f"train {TOKAIDO} --work-dir run --cfg-options train_cfg.max_iters={{steps}} {LOG_EACH_STEP}",
    "test": f"test {TOKAIDO} run/iter_{{steps}}.pth --show-dir shown",
    "submit": f"submit {TOKAIDO} run/iter_{{steps}}.pth --out submission",
    "plot": "plot run",
    "complexity": f"complexity {MASKFORMER} --size {{width}} {{width}} --no-train",
    "convert-weights": "convert-weights run/iter_{steps}.pth converted.pth",
    "export": "export run/iter_{steps}.pth --out model.onnx",
    "inspect": "inspect tokaido/img_syn_raw/test --model run/iter_{steps}.pth --out found --min-area 200",
    "inspect, ONNX": "inspect tokaido/img_syn_raw/test --model model.onnx --out exported --min-area 200",
    "inspect, masks": f"inspect quakecity/image --masks {CRACKS} --mm-per-px 5 --out measured",
}


def run(command: str, folder: str) -> tuple[float, int]:
    """Seconds, and the peak bytes of its largest process."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        program = [sys.executable, "-m", "mmseg_shm", *shlex.split(command)]
        _, status, usage = os.wait4(subprocess.Popen(program, cwd=folder, stdout=log, stderr=log).pid, 0)
        log.seek(0)
        if status:
            sys.exit(f"mmseg-shm {command} failed:\n{log.read()[-2000:]}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    sizes = parser.parse_args().sizes
    rows = [[name] for name in COMMANDS]
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for row, command in zip(rows, COMMANDS.values(), strict=True):
                seconds, peak = run(command.format(**SIZES[size]), folder)
                row += [f"{seconds:.1f}", f"{peak / 1e9:.2f}"]
    print(table(["command", *(f"{size} ({unit})" for size in sizes for unit in ("s", "GB"))], rows))


if __name__ == "__main__":
    main()
