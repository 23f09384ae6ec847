"""What is to be predicted: classes or values."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support._arrays import Array
from . import categories, cells, numbers
from .options import TableError
from .table import Table

TASKS = ("classification", "regression")

_MOST_CLASSES = 20  # whole numbers of more kinds are taken for values
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")  # which a number would not keep


def collapsed(labels: Table) -> Table:
    """An array with a single 1 in each row, as class numbers."""
    y = labels.matrix
    if y is None or y.shape[1] < 2 or not (((y == 0) | (y == 1)).all() and (y.sum(1) == 1).all()):
        return labels
    return dataclasses.replace(labels, names=("1",), columns=(y.argmax(axis=1),), matrix=None)


def _is_text(table: Table, column: int, task: str | None) -> bool:
    meant, pure = numbers.count_numbers(table, column)
    if not meant or numbers.is_truth(table, column) or (task == TASKS[0] and not pure):
        return True
    texts = map(
        cells.clean, table.distinct(column)[0] if table.columns[column].dtype == object else ()
    )
    return pure and any(map(_CODE.fullmatch, texts))


def _texts(table: Table, column: int, exact: bool, task: str | None, notes: list[str]) -> list[Any]:
    counts = categories.counted(table, column, exact, notes)
    if not (exact or task) and 2 * len(counts) > counts.total() and len(counts) > _MOST_CLASSES:
        raise TableError(
            f"{table.name}, {table.title(column)} has {len(counts):,} different texts in "
            f"{counts.total():,} rows, such as {cells.quoted(next(iter(counts)))}. Choose another "
            "--target, or pass --task to say what they are"
        )
    return sorted(counts)


def _numbers(
    table: Table, column: int, task: str | None, apart: bool, notes: list[str]
) -> list[Any]:
    advice = ", or --task classification if the column holds labels"
    values = numbers.numbers(table, column, notes, advice)
    kinds = np.unique(values := values[~np.isnan(values)])
    whole = bool((kinds == np.round(kinds)).all())
    if task is None:
        if not whole or not len(kinds):
            return []
        counted = apart and kinds[0] in (0, 1) and kinds[-1] - kinds[0] == len(kinds) - 1
        few = len(kinds) <= 2 or (
            2 * len(kinds) <= len(values) and (len(kinds) <= _MOST_CLASSES or counted)
        )
        notes.append(
            f"{table.name}, {table.title(column)} has {len(kinds):,} different whole numbers, "
            f"taken as {'classes' if few else 'values'}. --task {TASKS[bool(few)]} changes that."
        )
        if not few:
            return []
    return [int(kind) if whole else kind for kind in kinds.tolist()]


def labels_of(
    table: Table,
    columns: Sequence[int],
    task: str | None,
    as_text: bool,
    apart: bool,
    notes: list[str],
) -> list[Any]:
    """The classes in order, or none for a regression. `apart` says that the table is all labels."""
    if len(columns) > 1 and (task == TASKS[0] or as_text):
        message = (
            f"a classification takes one column of labels, but {table.name} gives {len(columns)}"
        )
        raise TableError(message)
    if as_text and task == TASKS[1]:
        raise TableError("--text cannot name the target of --task regression")
    if len(columns) > 1 or task == TASKS[1]:
        return []
    if as_text or _is_text(table, columns[0], task):
        return _texts(table, columns[0], as_text, task, notes)
    return _numbers(table, columns[0], task, apart, notes)


def values(table: Table, columns: Sequence[int], labels: Sequence[Any], notes: list[str]) -> Array:
    """Float64 `(rows, columns)`, with NaN for a missing target: values, or class numbers."""
    if not labels:
        return np.stack([numbers.numbers(table, column, notes) for column in columns], axis=1)
    (column,) = columns
    if (
        all(type(label) in (int, float) for label in labels)
        and numbers.count_numbers(table, column)[1]
    ):
        index = {label: code for code, label in enumerate(labels)}
        codes = np.array(
            [
                index.get(value, categories.UNSEEN) if value == value else categories.MISSING
                for value in numbers.numbers(table, column, notes).tolist()
            ]
        )
    else:
        codes = categories.codes(table, column, labels)
    if (unseen := codes == categories.UNSEEN).any():
        row = int(unseen.argmax())
        complaint = (
            f"is not among the model's labels, {cells.listed(labels)}. "
            f"Correct it, or pass --skip {table.lines[row]}"
        )
        raise table.fault(row, column, complaint)
    return np.where(codes < 0, np.nan, codes)[:, None]
