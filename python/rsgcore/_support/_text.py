"""Results as text."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._logarithms import shown


def counted(value: int) -> str:
    """A whole number of any size."""
    return f"{value:,}" if value < 10**9 else shown(math.log10(value))


def table(rows: Sequence[Sequence[str]], align: Callable[[str, int], str] = str.rjust) -> str:
    """The first column is aligned to the left, and the others by `align`."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(align, row[1:], others)]).rstrip() for row in rows
    )


def _strict(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _strict(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: object, indent: int | None = 2) -> str:
    """Strict JSON, with null for a number that is not finite."""
    return json.dumps(_strict(value), indent=indent, allow_nan=False)
