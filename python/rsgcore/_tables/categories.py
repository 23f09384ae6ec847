"""A column of categories or labels, as their numbers."""

import collections
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from .._support._arrays import Array
from . import cells
from .table import Table

MISSING, UNSEEN = -1, -2

_TYPESET = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def _is_missing(table: Table, text: str) -> bool:
    return not text or text.lower() in cells.ERRORS or text in table.options.na


def _spelling(text: str) -> str:
    return cells.folded(text).translate(_TYPESET).rstrip(".") or text


def _is_one_word(spellings: list[str]) -> bool:
    """Case may be all that tells short codes apart: a and A, Co and CO, AaBb and AABB."""
    word = _spelling(spellings[0])
    is_long = len(set(filter(str.isalpha, word))) > 2 or word == "no"
    return is_long and not any(re.search("[a-z][A-Z]", text) for text in spellings)


def counted(table: Table, column: int, exact: bool, notes: list[str]) -> collections.Counter[str]:
    """How many rows have each text. Unless `exact`, a word goes by its most common spelling."""
    distinct, codes = table.distinct(column)
    counts: collections.Counter[str] = collections.Counter()
    for text, count in zip(map(cells.clean, distinct), np.bincount(codes).tolist(), strict=True):
        if not _is_missing(table, text):
            counts[text] += count

    def about(text: str) -> str:
        return f"{table.place(table.text(column).index(text), column)}: {cells.quoted(text)}"

    groups = collections.defaultdict(list)
    for text, _ in counts.most_common():
        groups[_spelling(text)].append(text)
        if text.lower() in cells.MISSING and not exact:
            remedy = cells.flag("na", text)
            notes.append(f"{about(text)} counts as text. If it is a missing value, pass {remedy}.")
    noted = set()
    for usual, *others in () if exact else groups.values():
        if others and (merge := _is_one_word([usual, *others])) not in noted:
            noted.add(merge)
            apart = f". {cells.flag('text', table.names[column])} keeps such spellings apart"
            how = f"read as {usual!r}{apart}" if merge else f"kept apart from {usual!r}"
            notes.append(f"{about(others[0])} is {how}.")
        if others and merge:
            counts.update({usual: sum(map(counts.pop, others))})
    return counts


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
    keys: list[Callable[[str], Hashable]] = [str, _unescaped, _spelling, _value]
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
