"""A column of categories or labels, as their numbers."""

import collections
import contextlib
import hashlib
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from ..._support._arrays import Array
from .. import cells
from ..arrow import among
from ..table import Table
from .description import BITS

MISSING, UNSEEN = -1, -2

_TYPESET = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def _is_missing(table: Table, text: str) -> bool:
    if not text or text.lower() in cells.ERRORS:
        return True
    return any(_value(text) == _value(code) for code in table.options.na)


def _spelling(text: str) -> str:
    return cells.folded(text).translate(_TYPESET).rstrip(".") or text


def _value(text: str) -> Hashable:
    """A spreadsheet saves 007 as 7, and 0.5 perhaps as 0,5. Longer codes would be rounded."""
    if len(text) < 16 and re.fullmatch(r"[-+.,0-9]+", text) and not re.search(r",\d{3}$", text):
        with contextlib.suppress(ValueError):
            return float(text.replace(",", "."))
    return text


def _is_one_word(spellings: list[str]) -> bool:
    """Case may be all that tells short codes apart: a and A, Co and CO, AaBb and AABB."""
    word = _spelling(spellings[0])
    is_long = len(set(filter(str.isalpha, word))) > 2 or word == "no"
    return is_long and not any(re.search("[a-z][A-Z]", text) for text in spellings)


def counted(table: Table, column: int, exact: bool, notes: cells.Notes) -> collections.Counter[str]:
    """How many rows have each text. Unless `exact`, a word goes by its most common spelling."""
    own, name = table.columns[column].as_text(), table.names[column]
    counts: collections.Counter[str] = collections.Counter()
    for text, count in zip(own.texts.to_pylist(), own.counts.tolist(), strict=True):
        if not _is_missing(table, text):
            counts[text] += count
    groups = collections.defaultdict(list)
    doubts: dict[str, tuple[str, str]] = {}
    for text, _ in () if exact else counts.most_common():
        groups[_spelling(text)].append(text)
        if text.lower() in cells.MISSING:
            remedy = f"If it is a missing value, pass {cells.flag('na', text)}"
            doubts["like a gap"] = text, f"counts as text. {remedy}"
    for usual, *others in groups.values():
        if others and _is_one_word([usual, *others]):
            remedy = f"{cells.flag('text', name)} keeps such spellings apart"
            doubts.setdefault("merged", (others[0], f"is read as {usual!r}. {remedy}"))
            counts.update({usual: sum(map(counts.pop, others))})
        elif others:
            doubts["kept apart"] = others[0], f"is kept apart from {usual!r}"
    for kind, (text, doubt) in doubts.items():
        notes.add(
            f"{table.about(own.first(among(own.texts, [text])), column)} {doubt}.", kind, name
        )
    return counts


def codes(table: Table, column: int, known: Sequence[Any]) -> Array:
    """Each row's position in `known`, or `MISSING` or `UNSEEN`. An empty entry takes the gaps.

    A text that is not there stands for the one entry that differs from it only in spelling.
    """
    keys: list[Callable[[str], Hashable]] = [str, lambda t: t.removeprefix("'"), _spelling, _value]
    indexes: list[dict[Hashable, int]] = [{} for _ in keys]
    for key, index in zip(keys, indexes, strict=True):
        for code, entry in enumerate(known):
            word = key(cells.clean(str(entry)))
            index[word] = UNSEEN if word in index else code
    gap = indexes[0].get("", MISSING)

    def code_of(text: str) -> int:
        if _is_missing(table, text):
            return gap
        for key, index in zip(keys, indexes, strict=True):
            if (code := index.get(key(text), UNSEEN)) != UNSEEN:
                return code
        return gap if text.lower() in cells.MISSING else UNSEEN

    own = table.columns[column].as_text()
    return np.array(list(map(code_of, own.texts.to_pylist())), np.int32)[own.codes]


def bits(categories: Sequence[str]) -> Array:
    """A row of 0 and 1 for each, which differs from any other in about half its places."""
    digests = (hashlib.sha256(text.encode()).digest()[: BITS // 8] for text in categories)
    return np.unpackbits(np.frombuffer(b"".join(digests), np.uint8)).reshape(-1, BITS)
