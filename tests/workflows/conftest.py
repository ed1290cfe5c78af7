import json

import numpy as np
import pytest
from PIL import Image

SIZE = (48, 64)


@pytest.fixture
def save(tmp_path):
    """Writes a document, a text, a mask or, by default, a photo that no other resembles."""
    rng = np.random.default_rng(0)

    def write(name, content=None):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict | str):
            path.write_text(json.dumps(content) if isinstance(content, dict) else content, newline="")
        else:
            (content or Image.fromarray(rng.integers(256, size=(*SIZE, 3), dtype=np.uint8))).save(path)

    return write


@pytest.fixture
def counts(run_cli, capsys):
    """``init``, then the photos and each class's pixels that ``check`` finds in training and validation together."""

    def run(images, labels, *options):
        run_cli("init", *(["--images", images] if images else []), "--labels", labels, *options, "--out", "own.py")
        capsys.readouterr()
        run_cli("check", "own.py", "--json")
        found = json.loads(capsys.readouterr().out)
        pixels = {}
        for split in ("train", "val"):
            for name, count in (pair for layer in found[split]["pixels"].values() for pair in layer.items()):
                pixels[name] = pixels.get(name, 0) + count
        pixels.pop("background", None)
        return found["train"]["images"] + found["val"]["images"], pixels

    return run
