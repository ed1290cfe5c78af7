"""Reads the config text inside a checkpoint as data. mmengine would execute it."""

import ast
import re
from typing import Any

from mmseg_shm.errors import InputError

# mmengine imports and calls any other dotted ``type``, such as "os.system".
REGISTERED_NAME = re.compile(r"(mm[a-z]+\.)?[\w-]+")
# A pure Python config stores each class's whole path, of which we keep the name, to look up in a registry.
CLASS_PATH = re.compile(r"(mmseg_shm|mm[a-z]+|torch)(?:\.\w+)+\.([A-Z]\w*)")
OTHER_SCOPES = ("mmdet", "mmpretrain")
NORMS = {"BatchNorm2d": "BN", "SyncBatchNorm": "SyncBN", "GroupNorm": "GN", "LayerNorm": "LN", "InstanceNorm2d": "IN"}


def parse_stored_config(text: str, origin: object) -> dict[str, Any]:
    """The settings of ``Config.pretty_text``: assignments of literals and ``dict(...)`` calls."""
    try:
        return dict(map(_setting, ast.parse(text).body))
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"The config inside {origin} is more than plain settings ({error}), so it was not loaded. "
            "Use a checkpoint that training saved."
        ) from error


def is_safe_to_execute(text: str) -> bool:
    """Plain settings with no other file, no class to import, and no ``{{ }}`` for mmengine to fill in."""
    try:
        is_plain = "_base_" not in parse_stored_config(text, "a checkpoint") and "{{" not in text
        texts = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
        return is_plain and not any(CLASS_PATH.fullmatch(str(one)) for one in texts)
    except InputError:
        return False


def _setting(statement: ast.stmt) -> tuple[str, Any]:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return name, _value(value)
    raise ValueError(f"line {statement.lineno} is not an assignment")


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=args, keywords=keywords):
            return _checked(dict(*map(_value, args), **{str(word.arg): _value(word.value) for word in keywords}))
        case ast.Dict(keys=keys, values=values):
            return _checked(dict(zip(map(_value, keys), map(_value, values), strict=True)))
        case ast.List(elts=items):
            return list(map(_value, items))
        case ast.Tuple(elts=items):
            return tuple(map(_value, items))
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError(f"it holds an expression of the kind {type(node).__name__}")


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    for key in ("type", "constructor"):
        if path := CLASS_PATH.fullmatch(settings.get(key, "")):
            scope, name = path.groups()
            settings[key] = f"{scope}.{name}" if scope in OTHER_SCOPES else NORMS.get(name, name)
        if key in settings and not REGISTERED_NAME.fullmatch(settings[key]):
            raise ValueError(f"{settings[key]!r} is not a registered name")
    return settings
