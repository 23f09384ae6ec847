"""A model's metadata, which the core holds as JSON text."""

import json
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _arguments


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        keys = [_arguments.text(f"a key of {name}", key) for key in value]
        return {key: _plain(f"{name}[{key!r}]", value[key]) for key in keys}
    if isinstance(value, list | tuple):
        return list(_arguments.each(name, value, _plain))
    if isinstance(value, float) and not np.isfinite(value):
        raise ValueError(f"{name} is {value}, which JSON cannot hold")
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"{name} must be a JSON value, not {type(value).__name__}")


def encoded(metadata: object) -> str:
    if metadata is None:
        return "{}"
    try:
        return json.dumps(
            _plain("metadata", _arguments.instance("metadata", metadata, Mapping, "a mapping"))
        )
    except RecursionError:
        raise ValueError("metadata is nested too deeply, or contains itself") from None


def decoded(text: str) -> Mapping[str, Any]:
    """A fresh copy, so that changing a list inside it changes no model."""
    return types.MappingProxyType(json.loads(text))
