"""Results as text."""

import math
from collections.abc import Sequence

from ..bounds._bound import shown


def count(value: int) -> str:
    return f"{value:,}" if value < 10**9 else shown(math.log10(value))


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is aligned to the left, and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )
