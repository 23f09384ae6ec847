"""Choosing how each column becomes inputs, and making them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support._arrays import Array
from . import categories, cells, dates, numbers
from .options import TableError
from .table import Table

Encoding = Mapping[str, Any]
NUMBER: Encoding = {"type": "number"}

_MOST_CATEGORIES = 1000
_IDENTIFIER = re.compile(r"(?i:id|index|row|rowid|no\.?|nr\.?|#|unnamed: 0|.*[ _.]id)|.*[a-z]I[dD]")


def _numeric(table: Table, column: int, notes: list[str]) -> Encoding | None:
    name, title = table.names[column], f"{table.name}, {table.title(column)}"
    advice = f", or {cells.flag('text', name)} if the column holds categories"
    values = numbers.numbers(table, column, notes, advice)
    if np.isnan(values).all():
        notes.append(f"{title} has no values, and is left out.")
        return None
    if len(values) > 2 and table.named and (values == np.round(values)).all():
        counts = bool((values[1:] == values[:-1] + 1).all())
        nameless = column == 0 and name == "1" and table.names[1:2] != ("2",)
        if (nameless or _IDENTIFIER.fullmatch(name)) and len(np.unique(values)) == len(values):
            notes.append(f"{title} identifies the rows, and is left out.")
            return None
        if counts and len(values) > 9:
            leave = cells.flag("ignore", name)
            notes.append(f"{title} counts the rows, and is an input unless you pass {leave}.")
    if any(re.fullmatch(r"0[0-9]+", table.cell(row, column)) for row in range(min(len(table), 20))):
        codes = cells.flag("text", name)
        notes.append(f"{title} is read as numbers despite its leading zeros. For codes: {codes}.")
    return NUMBER


def _categorical(table: Table, column: int, asked: bool, notes: list[str]) -> Encoding | None:
    name, title = table.names[column], f"{table.name}, {table.title(column)}"
    doubts: list[str] = []
    counts = categories.counted(table, column, asked, doubts)
    kinds, rows = len(counts), counts.total()
    if not counts:
        notes.append(f"{title} has no values, and is left out.")
        return None
    if not asked and (kinds == rows > 2 or (2 * kinds > rows and kinds > 20)):
        notes.append(
            f"{title} has {kinds:,} different texts in {rows:,} rows, like names, and is left out. "
            f"{cells.flag('text', name)} keeps it."
        )
        return None
    if not asked and kinds > _MOST_CATEGORIES:
        raise TableError(
            f"{title} has {kinds:,} different texts. Pass {cells.flag('ignore', name)}, "
            f"or {cells.flag('text', name)} to give each an input"
        )
    found = sorted(counts)
    notes.append(f"{title} is text, with an input for each of {cells.listed(found, 5)}.")
    notes.extend(doubts)
    return {"type": "category", "categories": found}


def chosen(table: Table, column: int, as_text: bool, notes: list[str]) -> Encoding | None:
    """None for a column that is left out."""
    if not as_text and numbers.count_numbers(table, column)[0]:
        return _numeric(table, column, notes)
    if not as_text and dates.holds_dates(table, column):
        dates.days(table, column, f", or {cells.flag('ignore', table.names[column])}")
        notes.append(f"{table.name}, {table.title(column)} holds dates, and is read as days.")
        return {"type": "date"}
    return _categorical(table, column, as_text, notes)


def width(encoding: Encoding) -> int:
    return len(encoding["categories"]) if encoding["type"] == "category" else 1


def encode(table: Table, column: int, encoding: Encoding, out: Array, notes: list[str]) -> Array:
    """Write the column's inputs, with NaN if unknown. Returns which rows lack a value."""
    if encoding["type"] != "category":
        is_date = encoding["type"] == "date"
        out[:, 0] = values = (
            dates.days(table, column) if is_date else numbers.numbers(table, column, notes)
        )
        return np.isnan(values)
    codes = categories.codes(table, column, known := encoding["categories"])
    if (unseen := codes == categories.UNSEEN).any():
        row = int(unseen.argmax())
        if table.options.unseen == "error":
            complaint = (
                f"is new to the model, which knows {cells.listed(known)}. "
                "Correct it, or pass --unseen ignore"
            )
            raise table.fault(row, column, complaint)
        notes.append(
            f"{table.place(row, column)}: {cells.quoted(table.cell(row, column))} is new to the "
            f"model. The column is ignored in {rows_of(int(unseen.sum()))}."
        )
    out[:] = codes[:, None] == np.arange(len(known))
    out[codes < 0] = np.nan
    return np.asarray(codes == categories.MISSING)


def rows_of(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
