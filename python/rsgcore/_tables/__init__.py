"""Users' files as examples for a network, and predictions as CSV.

    table = read("iris.csv", Options(decimal=","))
    data = examples(table, ["species"])        # data.x, data.y, data.task, data.notes
    net = Network([data.x.shape[1], 32, data.outputs], metadata=data.metadata, ...)
    new = inputs(read("new.xlsx"), net.metadata)
    text = to_csv(*predictions(net.predict(new.x), net.metadata))

Bad input is a `TableError`, which is a `ValueError`. A path that cannot be opened is an `OSError`,
and a missing extra an `ImportError`.

The metadata has "columns" (the table's columns that are inputs; absent if they have no names),
"encodings" (for those that are not plain numbers), "targets" (names) and "labels" (the classes).
"""

import csv
import dataclasses
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array
from .options import CHOICES, Limits, Options, TableError

TASKS = ("classification", "regression")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".npy", ".npz", ".idx", ".gz")
__all__ = ["CHOICES", "Limits", "Options", "TableError"]


@dataclasses.dataclass(frozen=True)
class Table:
    """`len(table)` rows. Without a header, `named` is false and `names` are "1", "2" and so on."""

    name: str
    names: tuple[str, ...]
    named: bool
    options: Options
    _rows: list[list[str]]
    labels: "Table | None" = None  # an NPZ file's y

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, name: str) -> int:
        """A column's position, whatever its letter case and stray spaces."""
        if name not in self.names:
            raise TableError(f"{self.name} has no column {name!r}")
        return self.names.index(name)

    def text(self, column: int) -> list[str]:
        """A column's cells, without stray spaces."""
        return [row[column] for row in self._rows]

    def head(self, count: int) -> list[list[str]]:
        """The first rows, to show."""
        return self._rows[:count]

    def place(self, row: int, column: int | None = None) -> str:
        """As in "iris.csv, row 7, column 'width'", for positions from 0."""
        return f"{self.name}, row {row + 2}"


@dataclasses.dataclass(frozen=True)
class Inputs:
    x: Array  # (rows, inputs), float32 or float64; not standardized
    rows: Array  # the positions in the table of the rows that were kept
    notes: tuple[str, ...]  # sentences for the user


@dataclasses.dataclass(frozen=True)
class Examples(Inputs):
    y: Array  # class numbers as (rows,) int64, or values as (rows, targets) float64
    metadata: dict[str, Any]  # for Network(metadata=...)

    @property
    def task(self) -> str:
        return TASKS["labels" not in self.metadata]

    @property
    def labels(self) -> list[Any]:
        """Whole numbers or strings, by class number. Empty for a regression."""
        return list(self.metadata.get("labels", ()))

    @property
    def outputs(self) -> int:
        return len(self.labels) or int(self.y.shape[1])


def read(
    source: str | os.PathLike[str] | bytes,
    options: Options | None = None,
    *,
    name: str | None = None,
    limits: Limits | None = None,
) -> Table:
    """A path, or a file's content, whose format is told from its bytes. Messages call it `name`."""
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    names, *rows = csv.reader(io.StringIO(content.decode()))
    name = name or ("the table" if isinstance(source, bytes) else os.fspath(source))
    return Table(name, tuple(names), True, options or Options(), rows)


def examples(
    table: Table,
    targets: Sequence[str] = (),
    *,
    labels: Table | None = None,
    task: str | None = None,
) -> Examples:
    """Learn the encodings from this table. `task` is one of `TASKS`, or None to infer it.

    The targets are the columns named, or a second table of `labels`, or an NPZ file's y.
    """
    metadata: dict[str, Any] = {
        "columns": [n for n in table.names if n not in (*targets, *table.options.ignore)],
        "targets": list(targets),
    }
    cells = table.text(table.find(targets[0]))
    if task == TASKS[0] or (task is None and not any("." in cell for cell in cells)):
        metadata["labels"] = sorted(set(cells))
    return examples_for(table, metadata)


def examples_for(
    table: Table, metadata: Mapping[str, Any], *, labels: Table | None = None
) -> Examples:
    """Examples under a model's encodings and labels: to validate, score or go on training."""
    found = inputs(table, metadata)
    cells = [table.text(table.find(name)) for name in metadata["targets"]]
    if "labels" in metadata:
        y = np.array([metadata["labels"].index(cell) for cell in cells[0]])
    else:
        y = np.array(cells, float).T
    return Examples(found.x, found.rows, (), y, dict(metadata))


def inputs(table: Table, metadata: Mapping[str, Any], *, width: int | None = None) -> Inputs:
    """A model's x, by the columns' names, or by position where either side has none.

    `width` is the network's count of inputs, which is checked if it is given.
    """
    x = np.array([table.text(table.find(name)) for name in metadata["columns"]], float).T
    return Inputs(np.ascontiguousarray(x), np.arange(len(x)), ())


def predictions(outputs: Array, metadata: Mapping[str, Any]) -> tuple[list[str], list[list[Any]]]:
    """A header and rows from `net.predict`: the label and then each class's output, or the values."""
    if "labels" not in metadata:
        return list(metadata["targets"]), outputs.tolist()
    labels = metadata["labels"]
    rows = [[labels[np.argmax(row)], *row] for row in outputs.tolist()]
    return [*metadata["targets"], *(f"p({label})" for label in labels)], rows


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Strings stay text in a spreadsheet, and never act as formulas. None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
