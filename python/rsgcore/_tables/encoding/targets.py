"""What is to be predicted: classes or values."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._support._arrays import Array
from .. import cells
from ..arrow import matches
from ..options import TableError
from ..reading import numbers
from ..table import Column, Table
from . import categories, kinds, scaling

TASKS = ("classification", "regression")

_MOST_CLASSES = 10  # whole numbers of more kinds are taken for values
# What a column's name may end with, to say which of the two its whole numbers are.
_CLASSES = r"class|label|category|type|kind|group|cluster|code|digit|species|id"
_VALUES = r"count|number|total|age|score|rating|quality|price|years?|days?|(bed|bath)?rooms"


def collapsed(labels: Table) -> Table:
    """An array with a single 1 in each row, as class numbers."""
    y = labels.matrix
    if y is None or y.shape[1] < 2 or not (((y == 0) | (y == 1)).all() and (y.sum(1) == 1).all()):
        return labels
    column = Column.of(None, y.argmax(axis=1))
    return dataclasses.replace(labels, names=("1",), columns=(column,), matrix=None)


def _is_text(table: Table, column: int, task: str | None) -> bool:
    found = numbers.parsed(table, column)
    if found.words.any():
        return task == TASKS[0] or not kinds.holds_numbers(table, column)
    return found.truth or bool(matches(table.columns[column].texts, numbers.CODE).any())


def _texts(
    table: Table, column: int, exact: bool, task: str | None, notes: cells.Notes
) -> list[Any]:
    counts = categories.counted(table, column, exact, notes)
    if not (exact or task) and 2 * len(counts) > counts.total() and len(counts) > kinds.FEW:
        raise TableError(
            f"{table.place(None, column)} has {len(counts):,} different texts in "
            f"{counts.total():,} rows, such as {cells.quoted(next(iter(counts)))}. Choose another "
            "--target, or pass --task to say what they are"
        )
    return sorted(counts)


def _are_classes(name: str, found: Array, rows: int, apart: bool) -> bool:
    """Of these different whole numbers."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) or [""]
    if len(found) <= 2 or 2 * len(found) > rows:
        return len(found) <= 2
    if re.fullmatch(_VALUES, words[-1].lower()) or words[0].lower() in ("n", "num", "number"):
        return False
    counting = apart and found[0] in (0, 1) and found[-1] - found[0] == len(found) - 1
    return (
        len(found) <= _MOST_CLASSES or counting or bool(re.fullmatch(_CLASSES, words[-1].lower()))
    )


def _numbers(
    table: Table, column: int, task: str | None, apart: bool, notes: cells.Notes
) -> list[Any]:
    advice = ", or --task classification if the column holds labels"
    values = numbers.numbers(table, column, notes, advice)
    found = np.unique(values := values[~np.isnan(values)]).astype(np.float64)
    whole = bool((found == np.round(found)).all())
    if task is None:
        if not whole or not len(found) or numbers.parsed(table, column).units:
            return []
        few = _are_classes(table.names[column], found, len(values), apart)
        notes.add(
            f"{table.place(None, column)} has {len(found):,} different whole numbers, "
            f"taken as {'classes' if few else 'values'}. --task {TASKS[bool(few)]} changes that."
        )
        if not few:
            return []
    return [int(each) if whole else each for each in found.tolist()]


def labels_of(
    table: Table,
    columns: Sequence[int],
    task: str | None,
    as_text: bool,
    apart: bool,
    notes: cells.Notes,
) -> list[Any]:
    """The classes in order, or none for a regression. `apart` says that the table is all labels."""
    if len(columns) > 1 and (task == TASKS[0] or as_text):
        given = f"{table.name} gives {len(columns)}"
        raise TableError(f"a classification takes one column of labels, but {given}")
    if as_text and task == TASKS[1]:
        raise TableError("--text cannot name the target of --task regression")
    if len(columns) > 1 or task == TASKS[1]:
        return []
    if as_text or _is_text(table, columns[0], task):
        return _texts(table, columns[0], as_text, task, notes)
    return _numbers(table, columns[0], task, apart, notes)


def _values(table: Table, column: int, notes: cells.Notes) -> Array:
    """A wild target may be what matters most, so it is named and not changed."""
    found, name = numbers.numbers(table, column, notes).astype(np.float64), table.names[column]
    if ":" in numbers.parsed(table, column).units:
        notes.add(
            f"{table.place(None, column)} holds times, and is read as seconds.", "times", name
        )
    if ends := scaling.tame_range(found):
        row = int(np.argmax((found < ends[0]) | (found > ends[1])))
        remedies = numbers.remedies(table, row, table.cell(row, column))
        text = f"is far from all the other targets, and will sway the model. {remedies}."
        notes.add(f"{table.about(row, column)} {text}", "wild target", name)
    return found


def values(
    table: Table, columns: Sequence[int], labels: Sequence[Any], notes: cells.Notes
) -> Array:
    """Float64 `(rows, columns)`, with NaN for a missing target: values, or class numbers."""
    if not labels:
        return np.stack([_values(table, column, notes) for column in columns], axis=1)
    (column,) = columns
    numeric = all(type(label) in (int, float) for label in labels)
    if numeric and not numbers.parsed(table, column).words.any():
        found, rows = np.unique(numbers.numbers(table, column, notes), return_inverse=True)
        index = {label: code for code, label in enumerate(labels)}
        known = [index.get(each, categories.UNSEEN) for each in found.tolist()]
        codes = np.where(np.isnan(found), categories.MISSING, known)[rows]
    else:
        codes = categories.codes(table, column, labels)
    if (unseen := codes == categories.UNSEEN).any():
        row = int(unseen.argmax())
        advice = f"Correct it, or pass --skip {table.lines[row]}"
        raise table.fault(
            row, column, f"is not among the model's labels, {cells.listed(labels)}. {advice}"
        )
    return np.where(codes < 0, np.nan, codes)[:, None]
