"""Rows that sum up others, which are told by what they hold."""

import contextlib

import numpy as np

from ..._support._arrays import Array
from .. import cells
from ..arrow import matches
from ..options import TableError
from ..reading import numbers
from ..table import Table

_WORD = r"(?i:((grand|sub) ?)?(totals?|totale|totaal|sum|summe|suma|gesamt|average|mean)):?"
_ROUNDING = 1e-3  # of a sum of rounded numbers
_BY_CHANCE = 1e-4  # that a row of data is as close to all the means
_MOST_COLUMNS = 50  # that are looked at


def _columns(table: Table) -> list[Array]:
    found: list[Array] = []
    for column in range(len(table.names)):
        with contextlib.suppress(TableError):  # which is raised again if the column is used
            if len(found) < _MOST_COLUMNS and not numbers.parsed(table, column).words.any():
                found.append(numbers.numbers(table, column, cells.Notes()))
    return found


def _is_total(columns: list[Array], others: Array, row: int, marked: bool) -> bool:
    """`marked` says that the row has a text of its own among categories, or is called a total."""
    sums = means = misses = 0
    chance = 1.0
    for column in columns:
        value, rest = float(column[row]), column[others].astype(np.float64, copy=False)
        rest = rest[~np.isnan(rest)]
        if np.isnan(value) or len(rest) < 2 or rest.min() == rest.max():
            continue
        decimals = len(np.format_float_positional(value, 12, fractional=False).partition(".")[2])
        slack = 0.5 * 10.0**-decimals + 1e-9 * abs(value)
        enough = np.count_nonzero(rest) > (1 if marked else 4)  # a few may add up by chance
        if enough and abs(value - rest.sum()) < _ROUNDING * abs(value) and value not in rest:
            sums += 1
        elif abs(value - rest.mean()) <= slack:
            means += 1
            chance *= (1 + np.count_nonzero(np.abs(rest - value) <= slack)) / len(rest)
        else:
            misses += 1
    if sums:
        return sums > 1 or marked or (means > 0 and not misses)
    return means > 1 and not misses and chance < (0.05 if marked else _BY_CHANCE)


def _subtotals(columns: list[Array], rows: Array) -> list[int]:
    """Each sums the rows since the last, and together they reach to the table's end."""
    found: list[int] = []
    start, window = 0, 64
    while len(columns) > 1 and start < len(rows) - 1:
        part = np.nan_to_num([each[rows[start : start + window]] for each in columns[:8]]) * 1.0
        before = np.cumsum(part, axis=1) - part
        agree = (np.abs(part - before) < 1e-6 * np.abs(part)).sum(axis=0)
        agree[: 1 if found else 2] = 0
        if len(ends := np.flatnonzero((agree > 1) & (2 * agree >= len(part)))):
            found.append(int(rows[start + ends[0]]))
            start, window = start + ends[0] + 1, 64
        elif start + window < len(rows):
            window *= 4
        else:
            return []
    # Small whole numbers add up by chance.
    return found if len(found) > 1 and np.nanmax(np.abs([c[found] for c in columns])) > 20 else []


def data_rows(table: Table, notes: cells.Notes) -> Array:
    """Which rows are neither empty nor totals: at the top, at the end or below each group."""
    keep = ~table.empty()
    if len(table.names) < 2 or table.matrix is not None:
        return keep
    columns = _columns(table)

    def signs(row: int) -> tuple[bool, bool]:
        own = [each for each in table.columns if each.stored is None]
        own = [each for each in own if each.counts[each.codes[row]] == 1]
        called = any(matches(each.texts[each.codes[row] :][:1], _WORD)[0] for each in own)
        words = (each for each in own if 4 * len(each.texts) < len(table))
        return called, any(not numbers.is_number(e.texts[e.codes[row]].as_py()) for e in words)

    with np.errstate(all="ignore"):
        keep[totals := _subtotals(columns, np.flatnonzero(keep))] = False
        # A row of sums and one of means may stand together, and neither counts the other.
        for end in (slice(-1, None), slice(1), slice(-2, None), slice(2)):
            if len(rows := np.flatnonzero(keep)) > 2:
                others = keep.copy()
                others[last := rows[end].tolist()] = False
                if all(_is_total(columns, others, row, any(signs(row))) for row in last):
                    keep, totals = others, totals + last
    if totals:
        lines = cells.listed(sorted(table.lines[totals].tolist()))
        said = f"row {lines}, which sums" if len(totals) == 1 else f"rows {lines}, which sum"
        notes.add(f"{table.name}: left out {said} up the others.")
    if len(rows := np.flatnonzero(keep)) > 2 and signs(rows[-1])[0]:
        line = table.lines[rows[-1]]
        if any(not table.cell(rows[-1], column) for column in range(len(table.names))):
            keep[rows[-1]] = False
            notes.add(f"{table.name}: left out row {line}, which is called a total and has gaps.")
        else:
            notes.add(f"{table.name}, row {line} is kept. If it holds totals, pass --skip {line}.")
    return keep
