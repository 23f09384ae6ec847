"""From tables to the arrays that a network takes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._support import _arrays
from .._support._arrays import Array
from . import cells, columns, description, gaps, layout, targets, weights
from .description import Description
from .options import TableError
from .table import Table
from .targets import TASKS


@dataclasses.dataclass(frozen=True)
class Inputs:
    x: Array  # (rows, inputs), float32 or float64; not standardized
    rows: Array  # the positions in the table of the rows that were kept
    notes: tuple[str, ...]  # sentences for the user


@dataclasses.dataclass(frozen=True)
class Examples(Inputs):
    y: Array  # class numbers as (rows,) int64, or values as (rows, targets) float64
    metadata: dict[str, Any]  # for Network(metadata=...)
    weight: Array | None = None  # (rows,), all above 0
    filled: Array | None = None  # which cells of x hold a mean, if any do

    def with_means_of(self, rows: Array) -> "Examples":
        """With the means, in the gaps and in the metadata, from these rows of x alone."""
        if "means" not in self.metadata:
            return self
        x = self.x if self.filled is None else np.where(self.filled, np.nan, self.x)
        means = gaps.means(x, rows)
        if self.filled is not None:
            np.copyto(x, np.array(means), where=self.filled)
        return dataclasses.replace(self, x=x, metadata=self.metadata | {"means": means})

    @property
    def task(self) -> str:
        return TASKS["labels" not in self.metadata]

    @property
    def labels(self) -> list[Any]:
        """Numbers or strings, by class number. Empty for a regression."""
        return list(self.metadata.get("labels", ()))

    @property
    def outputs(self) -> int:
        return len(self.labels) or int(self.y.shape[1])


def _is_whole(table: Table, used: Sequence[int]) -> bool:
    """Whether the file's own array can serve as x."""
    if table.matrix is None or table.options.na or list(used) != list(range(len(table.names))):
        return False
    return bool(np.isfinite([table.matrix.min(), table.matrix.max()]).all())


def _x(
    table: Table, used: Sequence[int], about: Description, notes: list[str]
) -> tuple[Array, gaps.Gaps]:
    missing = gaps.Gaps(table)
    if table.matrix is not None and not about.encodings and _is_whole(table, used):
        return _arrays.reals("x", table.matrix), missing
    encodings = [about.encoding(name) for name in about.columns] or [columns.NUMBER] * len(used)
    ends = np.cumsum([columns.width(encoding) for encoding in encodings]).tolist()
    table.source.check("cells", len(table) * ends[-1])
    x = np.empty((len(table), ends[-1]), order="F")
    for column, encoding, start, end in zip(used, encodings, [0, *ends], ends, strict=False):
        missing.add(column, columns.encode(table, column, encoding, x[:, start:end], notes))
    missing.in_x = bool(np.isnan(x).any())
    return np.ascontiguousarray(x), missing


def labels_beside(table: Table, labels: Table | None, classes: bool) -> Table | None:
    """The table of targets, if they are not among the columns."""
    if (labels := table.labels if labels is None else labels) is None:
        return None
    if len(labels) != len(table):
        raise TableError(
            f"{labels.name} has {len(labels):,} labels, but {table.name} has {len(table):,} rows. "
            "Look for an empty row, or a first row that is wrongly taken for a --header"
        )
    if table.options.skip and not np.array_equal(labels.lines, table.lines):
        raise TableError(
            f"--skip would part the rows of {table.name} from their labels, since {labels.name} "
            "numbers its rows differently. Delete the rows from both files"
        )
    return targets.collapsed(labels) if classes else labels


def encoded(
    table: Table,
    used: list[int],
    holder: Table,
    aims: list[int],
    about: Description,
    notes: list[str],
    learn: bool,
    weighing: Sequence[int],
) -> Examples:
    """With `learn`, the description gets its means, and loses classes that have no row left."""
    y = targets.values(holder, aims, about.labels, notes)
    x, missing = _x(table, used, about, notes)
    unlabelled = gaps.Gaps(holder)
    for column, values in zip(aims, y.T, strict=True):
        unlabelled.add(column, np.isnan(values))
    x, rows = missing.kept(x, notes, unlabelled)
    weight = None
    for column in weighing:
        counts = (weight := weights.values(table, column, rows, notes)) > 0
        x, rows, weight = x[counts], rows[counts], weight[counts]
    if learn and (about.columns or table.options.missing == "fill"):
        about = dataclasses.replace(about, means=gaps.means(x))
    filled = missing.fill(x, about.means)
    y = y[rows, 0].astype(np.int64) if about.labels else y[rows]
    if learn and about.labels:
        present, y = np.unique(y, return_inverse=True)
        about = dataclasses.replace(about, labels=[about.labels[code] for code in present])
        if len(present) < 2:
            raise TableError(
                f"{holder.name}, {holder.title(aims[0])} has the one class "
                f"{cells.quoted(about.labels[0])}, so there is nothing to learn"
            )
    told = tuple(dict.fromkeys([*table.notes, *holder.notes, *notes]))
    return Examples(x, rows, told, y, about.metadata(), weight, filled)


def examples_for(
    table: Table,
    metadata: Mapping[str, Any],
    *,
    labels: Table | None = None,
    width: int | None = None,
    weight: str | None = None,
) -> Examples:
    """Examples under a model's encodings and labels: to validate, score or go on training."""
    about = Description.of(metadata)
    own = labels is None and bool(about.targets) and table.labels is not None and about.numbered
    if own or (holder := labels_beside(table, labels, bool(about.labels))) is None:
        holder, aims = table, description.find_targets(table, about)
    elif holder.named and about.targets and len(holder.names) > 1:
        aims = description.by_name(holder, about.targets)
    else:
        aims = list(range(len(holder.names)))
    if len(aims) != (needed := 1 if about.labels else len(about.targets) or len(aims)):
        message = f"{holder.name} has {len(aims)} columns of targets, but the model has {needed}"
        raise TableError(message)
    notes: list[str] = []
    weighing = weights.column_of(table, weight, taken := aims if holder is table else [])
    used = description.find_inputs(table, about, width, taken + weighing, notes)
    found = encoded(table, used, holder, aims, about, notes, learn=False, weighing=weighing)
    return dataclasses.replace(found, metadata=dict(metadata))


def inputs(table: Table, metadata: Mapping[str, Any], *, width: int | None = None) -> Inputs:
    """A model's x, by the columns' names, or by position where either side has none.

    `width` is the network's count of inputs, which is checked if it is given.
    """
    about, notes = Description.of(metadata), list(table.notes)
    if not len(table) and about.numbered:  # what was taken for names may be its one row
        raise layout.no_rows(table.source)
    used = description.find_inputs(table, about, width, (), notes)
    if not len(table):
        notes.append(f"{table.name} has no rows.")
        return Inputs(np.empty((0, width or len(used))), np.arange(0), tuple(notes))
    x, missing = _x(table, used, about, notes)
    if width not in (None, x.shape[1]):
        raise TableError(f"the model has {width} inputs, but its metadata describes {x.shape[1]}")
    x, rows = missing.kept(x, notes)
    missing.fill(x, about.means)
    return Inputs(x, rows, tuple(dict.fromkeys(notes)))
