"""pyarrow, imported on first use, so that a command that reads no table does not wait for it."""

import importlib
from typing import Any

import numpy as np

from .._support._arrays import Array


class _OnUse:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(self._module), name)


pa, pc, csv, parquet = (_OnUse(f"pyarrow{part}") for part in ("", ".compute", ".csv", ".parquet"))


def matches(texts: Any, pattern: str) -> Array:
    """Which texts match as a whole."""
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False))


def among(texts: Any, words: Any) -> Array:
    return np.asarray(pc.is_in(texts, pa.array(list(words), pa.string())))
