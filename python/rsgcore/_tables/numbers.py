"""A column as numbers, and which mark is its decimal one."""

import math
import re
from typing import Any

import numpy as np

from .._support._arrays import Array
from . import cells
from .table import Table

_MARKS = {".": "point", ",": "comma"}
_PLAIN = b"0123456789+-eE \n"
_SURELY_DECIMAL = re.compile(r"[.,](?![0-9]{3}(?![0-9eE]))|(?<![0-9])0[.,]")
_MEASURE = re.compile(r"[<>~]? ?-?[0-9]+(?:[.,][0-9]+ ?| )[^\W\d][^\d ]{0,7}")


def _plain(table: Table, column: int) -> Array | None:
    """The quick way, for a column of bare numbers whose decimal mark is beyond doubt."""
    values = table.columns[column]
    if values.dtype != object:
        return values.astype(np.float64)
    if ("plain", column) not in table.memo:
        table.memo["plain", column] = None
        texts, given = values.tolist(), table.options.decimal
        try:
            joined = "\n".join(texts)
            mark = given or ("," if "," in joined else ".")
            if joined.encode().translate(None, _PLAIN + mark.encode()):
                return None
            if not given and mark in joined and not _SURELY_DECIMAL.search(joined):
                return None
            if mark == ",":
                texts = [text.replace(",", ".") for text in texts]
            table.memo["plain", column] = np.fromiter(map(float, texts), np.float64, len(texts))
        except (TypeError, ValueError):  # a cell that is stored as a number, or is none
            return None
    return table.memo["plain", column]  # type: ignore[no-any-return]


def is_missing(table: Table, text: str) -> bool:
    return text.lower() in cells.MISSING or text in table.options.na


def is_truth(table: Table, column: int) -> bool:
    if _plain(table, column) is not None:
        return False
    texts = map(cells.clean, table.distinct(column)[0])
    return all(text.lower() in cells.TRUTHS or is_missing(table, text) for text in texts)


def count_numbers(table: Table, column: int) -> tuple[bool, bool]:
    """Whether the column looks meant for numbers, and whether it holds nothing else."""
    if _plain(table, column) is not None or is_truth(table, column):
        return True, True
    distinct, codes = table.distinct(column)
    rows = kinds = 0
    pure = True
    for text, count in zip(map(cells.clean, distinct), np.bincount(codes).tolist(), strict=True):
        if not is_missing(table, text):
            pure &= (numeric := cells.is_number(text))
            vote = 1 if numeric or _MEASURE.fullmatch(text) else -1
            rows, kinds = rows + vote * count, kinds + vote
    return rows >= 0 or kinds > 0, pure


def _evidence(table: Table, column: int) -> dict[str, int]:
    """The first row that only each mark can read, and under "?" one that they read differently."""
    if ("evidence", column) not in table.memo:
        found: dict[str, int] = {}
        distinct, codes = table.distinct(column)
        for code, cell in enumerate(distinct):
            if isinstance(cell, str) and ("." in cell or "," in cell):
                point, comma = (cells.number(cells.clean(cell), mark) for mark in _MARKS)
                kind = "," if point is None else "." if comma is None else "?"
                if (
                    point != comma
                    and kind not in found
                    and cells.clean(cell) not in table.options.na
                ):
                    found[kind] = int(np.argmax(codes == code))
        table.memo["evidence", column] = found
    return table.memo["evidence", column]  # type: ignore[no-any-return]


def _marks_in_use(table: Table) -> set[str]:
    if "marks" not in table.memo:
        texts = [i for i, values in enumerate(table.columns) if values.dtype == object]
        found = {mark for i in texts if count_numbers(table, i)[1] for mark in _evidence(table, i)}
        table.memo["marks"] = found - {"?"}
    return table.memo["marks"]  # type: ignore[no-any-return]


def _mark(table: Table, column: int, notes: list[str]) -> str:
    """The column's own cells decide, and then the other columns."""
    if table.options.decimal:
        return table.options.decimal
    found = _evidence(table, column)
    if "." in found and "," in found:
        first, second = sorted(_MARKS, key=found.__getitem__)
        other = f"row {table.lines[found[first]]} has a decimal {_MARKS[first]}"
        complaint = f"has a decimal {_MARKS[second]}, but {other}. Write them alike"
        raise table.fault(found[second], column, complaint)
    if "?" not in found or len(found) > 1:
        return "," if "," in found else "."
    text, marks = table.cell(row := found["?"], column), _marks_in_use(table)
    if len(marks) == 1:
        (mark,) = marks
        sure = mark in text
    elif "." in text and table.delimiter != ";" and not marks:
        mark, sure = ".", table.delimiter in (",", " ")
    else:
        point, comma = (cells.clean(cells.number(text, mark)) for mark in _MARKS)
        complaint = f"is {point} with --decimal . and {comma} with --decimal , so pass one of them"
        raise table.fault(row, column, complaint)
    if not sure:
        notes.append(
            f"{table.place(row, column)}: {text!r} is read as "
            f"{cells.clean(cells.number(text, mark))}. --decimal changes that."
        )
    return mark


def _parsed(table: Table, column: int, notes: list[str], advice: str) -> Array:
    distinct, codes = table.distinct(column)
    mark, truth = _mark(table, column, notes), is_truth(table, column)

    def value(cell: Any) -> float | None:
        if is_missing(table, text := cells.clean(cell)):
            return math.nan
        if truth:
            return cells.TRUTHS[text.lower()]
        return cells.number(text, mark) if isinstance(cell, str) else float(cell)

    values = [value(cell) for cell in distinct]
    if None in values:
        text = table.cell(row := int(np.argmax(codes == values.index(None))), column)
        if cells.is_number(text):
            raise table.fault(row, column, f"is not a number with --decimal {mark}")
        raise table.fault(row, column, f"is not a number. {remedies(table, row, text)}{advice}")
    signs = {sign for cell in distinct if isinstance(cell, str) for sign in cell if sign in "$€£¥₹"}
    if len(signs) > 1:
        row = next(i for i, text in enumerate(table.text(column)) if max(signs) in text)
        complaint = f"is in another currency than the cells with {min(signs)}"
        raise table.fault(row, column, complaint)
    return np.array(values, np.float64)[codes]


def remedies(table: Table, row: int, text: str) -> str:
    return (
        f"Correct it, or pass {cells.flag('na', text)} if it stands for a missing value, "
        f"or --skip {table.lines[row]} to leave out the row"
    )


def numbers(table: Table, column: int, notes: list[str], advice: str = "") -> Array:
    """Float64, with NaN for a missing value. `advice` ends the complaint about a word."""
    if (values := _plain(table, column)) is None:
        values = _parsed(table, column, notes, advice)
    for word in table.options.na:
        if (code := cells.number(word, table.options.decimal or ".")) is not None:
            stored = table.columns[column].dtype
            with np.errstate(over="ignore"):
                code = float(stored.type(code)) if stored.kind == "f" else code
            values = np.where(
                (np.abs(values) if math.isinf(code) else values) == code, np.nan, values
            )
    if (infinite := np.isinf(values)).any():
        row = int(infinite.argmax())
        raise table.fault(row, column, f"is not finite. {remedies(table, row, 'inf')}")
    return values
