"""Finds and loads configs, shipped or the user's own."""

import copy
import difflib
from collections.abc import Iterator, Mapping
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmseg_shm.errors import InputError

if TYPE_CHECKING:
    from mmengine import Config

_PACKAGE = Path(__file__).parent
# A wheel carries the configs where mim looks for them; a checkout has them beside the package.
SHIPPED = _PACKAGE / ".mim/configs" if (_PACKAGE / ".mim/configs").is_dir() else _PACKAGE.parent / "configs"
# The crack model in the package, and its name on the command line.
READY, READY_MODEL = "ready", _PACKAGE / "ready.onnx"
READY_CONFIG = "light_r18_1xb24_open-cracks-320x320"
# What a run reads from its config, besides the Runner's arguments.
OTHER_SETTINGS = (
    *("runner_type", "model_wrapper_cfg", "find_unused_parameters", "sync_bn", "compile", "activation_checkpointing"),
    *("tta_model", "tta_pipeline", "efficient_conv_bn_eval"),
)


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*/*.py")) if path.parent.name != "_base_"}


def find_config(name: str) -> Path:
    """``name`` is a path, or a shipped config's file name with or without ``.py``."""
    if Path(name).is_file():
        return Path(name)
    shipped = shipped_configs()
    if name.removesuffix(".py") in shipped:
        return shipped[name.removesuffix(".py")]
    close = difflib.get_close_matches(Path(name).stem, shipped, n=1)
    remedy = f"Did you mean {close[0]}?" if close else f"Give a file, or the name of one in {SHIPPED}."
    raise InputError(f"There is no config {name}. {remedy}")


def load_config(
    name: str, options: Mapping[str, Any] | None = None, data_root: Path | None = None, data_only: bool = False
) -> Config:
    """``data_only`` registers our data sets and transforms, and none of the models."""
    from mmengine import Config, init_default_scope

    path = find_config(name)
    try:
        config = Config.fromfile(path, import_custom_modules=False)
    except (SyntaxError, NameError, OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} is not a valid config: {error}. Mend it, or write one with mmseg-shm init."
        ) from error
    if "model" not in config:
        raise InputError(f"{path} defines no model. Give a whole config, such as mmseg-shm init writes.")
    import_plugins(config, data_only)
    for key in options or ():
        _check_takes_effect(key, config)
    config.merge_from_dict(copy.deepcopy(dict(options or {})))  # mmengine takes each _delete_ out of them.
    if data_root is not None:
        for split in ("train", "val", "test"):
            for dataset in inner_datasets((config.get(f"{split}_dataloader") or {}).get("dataset")):
                dataset["data_root"] = str(data_root)
    init_default_scope(config.get("default_scope") or "mmseg")
    return config


def import_plugins(config: Config, data_only: bool = False) -> None:
    """mmengine passes over the ``custom_imports`` of a pure Python config."""
    from mmengine.utils import import_modules_from_strings

    wanted = dict(config.get("custom_imports") or {})
    names = wanted.pop("imports", None) or []
    for name in [names] if isinstance(names, str) else names:
        module = "mmseg_shm.data_plugin" if data_only and name == "mmseg_shm.plugin" else name
        try:
            import_modules_from_strings(module, **wanted)
        except ImportError as error:
            raise InputError(
                f"{config.filename} names {name} in custom_imports, which fails: {error.__context__ or error}. "
                "Install it, or add its folder to PYTHONPATH."
            ) from error


def _check_takes_effect(key: str, config: Config) -> None:
    """A config's own variables have done their work by the time that it is read."""
    from mmengine.runner import Runner

    variable = key.partition(".")[0]
    if variable in config and variable not in (*signature(Runner).parameters, *OTHER_SETTINGS):
        raise InputError(
            f"Setting {key} would change nothing: {variable} is only a variable of {config.filename}. "
            "Edit the file, use --data-root, or name the setting itself, such as train_cfg.max_iters."
        )


def inner_datasets(dataset: dict | None) -> Iterator[dict]:
    """The settings of the data sets that read files, inside any wrappers."""
    if dataset is None:
        return
    wrapped = dataset.get("datasets") or ([dataset["dataset"]] if "dataset" in dataset else [])
    if not wrapped:
        yield dataset
    for inner in wrapped:
        yield from inner_datasets(inner)


def type_name(settings: Mapping[str, Any]) -> str:
    """Of a registered name with or without its scope, or of the class that a pure Python config gives."""
    given = settings.get("type", "")
    return getattr(given, "__name__", str(given)).rpartition(".")[2]
