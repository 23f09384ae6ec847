"""A column of sample weights."""

import numpy as np

from .._support._arrays import Array
from . import numbers
from .columns import rows_of
from .options import TableError
from .table import Table

_OPTION = "sample-weight"


def column_of(table: Table, name: str | None, targets: list[int]) -> list[int]:
    """Its position, in a list that is empty if there is no name."""
    if name is None:
        return []
    if (column := table.find(name, _OPTION)) in targets:
        raise TableError(f"--{_OPTION} {name!r} is also a target")
    return [column]


def values(table: Table, column: int, rows: Array, notes: list[str]) -> Array:
    """Of these rows. Those of weight 0 get a note, and are for the caller to leave out."""
    found = numbers.numbers(table, column, notes)[rows]
    if (bad := ~(found >= 0)).any():
        row = int(rows[bad.argmax()])
        advice = f"Correct it, or pass --skip {table.lines[row]}"
        raise table.fault(row, column, f"is not a weight of 0 or more. {advice}")
    if not found.any():
        raise TableError(f"{table.name}, {table.title(column)} gives every row a weight of 0")
    if zeros := len(found) - int(np.count_nonzero(found)):
        notes.append(f"{table.name}: left out {rows_of(zeros)} of weight 0.")
    return np.asarray(found)
