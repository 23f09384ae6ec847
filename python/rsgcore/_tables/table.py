"""Rows and named columns, whatever format they came from."""

import dataclasses
import functools
from typing import Any

import numpy as np

from .._support._arrays import Array
from . import cells
from .options import Limits, Options, TableError


@dataclasses.dataclass(frozen=True)
class Source:
    """A file's name in messages, and how it is to be read."""

    name: str
    options: Options
    limits: Limits
    may_be_empty: bool = False  # whether a header alone is a table
    passed_over: list[str] | None = None  # takes notes, if the options serve other files too

    def check(self, unit: str, count: int) -> None:
        self.limits.check(self.name, unit, count)

    def damaged(self, kind: str, cause: object) -> TableError:
        return TableError(f"{self.name} cannot be read as {kind}: {cells.clean(str(cause))[:200]}")

    def refuse(self, kind: str, *options: str) -> None:
        for option in options:
            if getattr(self.options, option) is not None:
                message = f"--{option} does not apply to {self.name}, {kind}"
                if self.passed_over is None:
                    raise TableError(message)
                self.passed_over.append(f"{message}, and is left to the other files.")


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(i + 1) for i in range(count))


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """`len(table)` rows. Without a header, `named` is false and `names` are "1", "2" and so on."""

    source: Source
    names: tuple[str, ...]
    named: bool
    columns: tuple[Array, ...]  # of numbers, or of cells as objects
    lines: Array  # each row's number, as the user sees it
    notes: tuple[str, ...] = ()
    delimiter: str | None = None
    matrix: Array | None = None  # all the columns, if the file is one array of numbers
    labels: "Table | None" = None  # an NPZ file's y
    memo: dict[Any, Any] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def options(self) -> Options:
        return self.source.options

    @functools.cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            positions.setdefault(cells.folded(name), []).append(column)
        return positions

    def matches(self, name: str) -> list[int]:
        """The columns of exactly this name, or else of one like it."""
        alike = self._positions.get(cells.folded(name), [])
        return [column for column in alike if self.names[column] == cells.clean(name)] or alike

    def select(self, name: str) -> list[int]:
        """The columns that a flag means: by name, or else by number from 1."""
        every = numbered(len(self.names))
        return self.matches(name) or ([every.index(name)] if name in every else [])

    def find(self, name: str, option: str | None = None) -> int:
        """A column's position, whatever its letter case and stray spaces."""
        if len(found := self.select(name)) == 1:
            return found[0]
        if found:
            raise self.repeated(found)
        have = (
            f"its columns are {cells.listed(self.names, 12)}. "
            "If those are not the names, pass --header"
            if self.named
            else f"no row seems to name its columns. Give a number from 1 to {len(self.names)}, "
            "or pass --header"
        )
        asked = f" for --{option}" if option else ""
        raise TableError(f"{self.name} has no column {cells.quoted(name)}{asked}: {have}")

    def repeated(self, found: list[int]) -> TableError:
        first, second = found[0] + 1, found[1] + 1
        return TableError(
            f"{self.name}: columns {first} and {second} are both named "
            f"{cells.quoted(self.names[found[0]])}. Rename one, or pass --ignore {second}"
        )

    def distinct(self, column: int) -> tuple[list[Any], Array]:
        """A column's different cells as they first appear, and which of them each row has."""
        if ("distinct", column) not in self.memo:
            seen: dict[Any, int] = {}
            values = self.columns[column].tolist()
            codes = np.array([seen.setdefault(v if v == v else "", len(seen)) for v in values])
            self.memo["distinct", column] = list(seen), codes
        return self.memo["distinct", column]  # type: ignore[no-any-return]

    def text(self, column: int) -> list[str]:
        """A column's cells, without stray spaces."""
        return [cells.clean(cell) for cell in self.columns[column].tolist()]

    def head(self, count: int) -> list[list[str]]:
        """The first rows, to show."""
        parts = [map(cells.clean, column[:count].tolist()) for column in self.columns]
        return [list(row) for row in zip(*parts, strict=True)]

    def cell(self, row: int, column: int) -> str:
        return cells.clean(self.columns[column].item(row))

    def title(self, column: int) -> str:
        return f"column {cells.quoted(self.names[column]) if self.named else column + 1}"

    def place(self, row: int, column: int | None = None) -> str:
        """As in "iris.csv, row 7, column 'width'", for positions from 0."""
        where = f"{self.name}, row {self.lines[row]}"
        return where if column is None else f"{where}, {self.title(column)}"

    def fault(self, row: int, column: int, complaint: str) -> TableError:
        shown = cells.quoted(self.cell(row, column))
        return TableError(f"{self.place(row, column)}: {shown} {complaint}")

    def taking(self, rows: Array | slice, *notes: str) -> "Table":
        matrix = None if self.matrix is None else self.matrix[rows]
        return dataclasses.replace(
            self,
            columns=tuple((c[rows] for c in self.columns) if matrix is None else matrix.T),
            lines=self.lines[rows],
            notes=(*self.notes, *notes),
            matrix=matrix,
            labels=None if self.labels is None else self.labels.taking(rows),
        )
