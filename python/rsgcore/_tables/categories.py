"""A column of categories or labels, as their numbers."""

import collections
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from .._arrays import Array
from . import cells
from .table import Table

MISSING, UNSEEN = -1, -2


def _is_missing(table: Table, text: str) -> bool:
    return not text or text.lower() in cells.ERRORS or text in table.options.na


def counted(table: Table, column: int) -> collections.Counter[str]:
    """How many rows have each text. True and false go by their first spelling."""
    distinct, codes = table.distinct(column)
    counts: collections.Counter[str] = collections.Counter()
    truths: dict[str, str] = {}
    for text, count in zip(map(cells.clean, distinct), np.bincount(codes).tolist(), strict=True):
        if text.lower() in cells.TRUTHS:
            text = truths.setdefault(text.lower(), text)
        if not _is_missing(table, text):
            counts[text] += count
    return counts


def doubts(table: Table, column: int, counts: collections.Counter[str]) -> list[str]:
    """Notes on categories that may not be meant as such."""

    def about(text: str) -> str:
        return f"{table.place(table.text(column).index(text), column)}: {cells.quoted(text)}"

    notes = [
        f"{about(text)} counts as text. If it is a missing value, pass {cells.flag('na', text)}."
        for text in counts
        if text.lower() in cells.MISSING
    ]
    usual: dict[str, str] = {}
    for text, _ in counts.most_common():
        if (first := usual.setdefault(cells.folded(text).rstrip("."), text)) != text:
            return [*notes, f"{about(text)} is kept apart from {cells.quoted(first)}."]
    return notes


def _value(text: str) -> Hashable:
    """A spreadsheet saves 007 as 7, and 0.5 perhaps as 0,5. Longer codes would be rounded."""
    readings = {cells.number(text, mark) for mark in ".,"} - {None}
    return readings.pop() if len(readings) == 1 and len(text) < 16 else text


def _unescaped(text: str) -> str:
    return text.removeprefix("'")


def codes(table: Table, column: int, known: Sequence[Any]) -> Array:
    """Each row's position in `known`, or `MISSING` or `UNSEEN`.

    A text that is not there stands for the one entry that differs from it only in spelling.
    """
    keys: list[Callable[[str], Hashable]] = [str, _unescaped, cells.folded, _value]
    indexes: list[dict[Hashable, int]] = [{} for _ in keys]
    for key, index in zip(keys, indexes, strict=True):
        for code, entry in enumerate(known):
            word = key(cells.clean(entry))
            index[word] = UNSEEN if word in index else code

    def code_of(text: str) -> int:
        if _is_missing(table, text):
            return MISSING
        for key, index in zip(keys, indexes, strict=True):
            if (code := index.get(key(text), UNSEEN)) != UNSEEN:
                return code
        return MISSING if text.lower() in cells.MISSING else UNSEEN

    distinct, rows = table.distinct(column)
    return np.array([code_of(cells.clean(cell)) for cell in distinct], np.int64)[rows]
