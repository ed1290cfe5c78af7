import os

import pytest
import torch
from mmengine import Config
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader

from mmseg_shm import Inspector
from mmseg_shm.configs import load_config, shipped_configs
from mmseg_shm.engine.bridges import loading_weights_only
from mmseg_shm.errors import InputError
from mmseg_shm.weights.stored_config import parse_stored_config


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_mmengines_own_checkpoint_loads_with_its_history(trained):
    checkpoint = CheckpointLoader.load_checkpoint(str(trained().checkpoint))
    losses = checkpoint["message_hub"]["log_scalars"]["train/loss"]
    assert len(losses.data[0]) == 4
    assert losses.mean() > 0
    assert Config.fromstring(checkpoint["meta"]["cfg"], ".py").model.type == "MultiTaskSegmentor"


def test_a_pickle_that_calls_anything_else_is_refused(tmp_path):
    for payload in (Calls(os.mkdir, str(tmp_path / "ran")), Calls(getattr, HistoryBuffer, "__init__")):
        torch.save({"state_dict": {}, "extra": payload}, tmp_path / "bad.pth")
        with pytest.raises(InputError, match=r"bad\.pth .* could run code"), loading_weights_only():
            CheckpointLoader.load_checkpoint(str(tmp_path / "bad.pth"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "import os; os.mkdir({path!r})",
        "model = __import__('os').mkdir({path!r})",
        "model = dict(type='os.mkdir', path={path!r})",
        "model = dict(**dict(type='os.mkdir', path={path!r}))",
        "_base_ = {path!r}",
    ],
)
def test_a_stored_config_is_never_executed(trained, tmp_path, text):
    checkpoint = CheckpointLoader.load_checkpoint(str(trained().checkpoint))
    text = text.format(path=str(tmp_path / "ran"))
    checkpoint["meta"].update(cfg=text, config=text)
    checkpoint["message_hub"]["runtime_info"]["cfg"] = text
    torch.save(checkpoint, tmp_path / "bad.pth")
    with pytest.raises(InputError, match=r"bad\.pth"):
        Inspector(tmp_path / "bad.pth")
    # mmengine would execute these on --resume and in MMSegInferencer.
    loaded = CheckpointLoader.load_checkpoint(str(tmp_path / "bad.pth"))
    assert not {"cfg", "config"} & {*loaded["meta"], *loaded["message_hub"]["runtime_info"]}
    assert not (tmp_path / "ran").exists()


def test_a_stored_config_reads_as_mmengine_wrote_it():
    config = load_config(next(iter(shipped_configs())), {"odd": {"a b": [-1.5, None, ("it's", "{{ x }}")]}})
    assert parse_stored_config(config.pretty_text, "test") == config.to_dict()
