"""Results as text."""

import math
from collections.abc import Callable, Sequence

from ._bound import shown


def counted(value: int) -> str:
    """A whole number of any size."""
    return f"{value:,}" if value < 10**9 else shown(math.log10(value))


def table(rows: Sequence[Sequence[str]], align: Callable[[str, int], str] = str.rjust) -> str:
    """The first column is aligned to the left, and the others by `align`."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(align, row[1:], others)]).rstrip() for row in rows
    )
