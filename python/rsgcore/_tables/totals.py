"""Rows at the end that sum up the others."""

import math
import re
from collections.abc import Iterator

import numpy as np

from . import cells, numbers
from .options import TableError
from .table import Table

_WORD = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|suma|gesamt|average|mean|合計|合计|итого):?"
)
_ROUNDING = 1e-3


def _agreements(table: Table, called: bool) -> Iterator[bool]:
    """For each number in the last row, whether it sums up those above it."""
    for column in range(len(table.names)):
        if cells.is_number(table.cell(-1, column)):
            try:
                values = numbers.numbers(table, column, [])
            except TableError:  # which is raised again if the column is used
                continue
            above = values[:-1][~np.isnan(values[:-1])]
            if np.count_nonzero(above) > (1 if called else 4):  # a few may add up by chance
                with np.errstate(all="ignore"):
                    sums = [above.sum(), above.mean()] if called else [above.sum()]
                yield any(math.isclose(values[-1], each, rel_tol=_ROUNDING) for each in sums)


def _is_called_so(table: Table) -> bool:
    texts = (table.cell(-1, column) for column in range(len(table.names)))
    return any(
        _WORD.fullmatch(text.lower()) and table.text(column).count(text) == 1
        for column, text in enumerate(texts)
    )


def without_totals(table: Table) -> Table:
    """A last row goes on two signs that it holds totals, and gets a note on one."""
    if len(table) < 3 or len(table.names) < 2:
        return table
    if _is_called_so(table):
        gaps = any(not table.cell(-1, column) for column in range(len(table.names)))
        signs = 1 + (gaps or any(_agreements(table, called=True)))
    else:
        signs = 0
        for agrees in _agreements(table, called=False):
            if not agrees:
                return table
            signs += 1
    line = table.lines[-1]
    if signs > 1:
        note = f"{table.name}: left out row {line}, which sums up the others."
        return without_totals(table.taking(slice(-1), note))
    note = f"{table.place(-1)} is kept as data. If it holds totals, pass --skip {line}."
    return table.taking(slice(None), note) if signs else table
