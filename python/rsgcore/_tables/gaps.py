"""Missing values: refused, dropped with their rows, or filled."""

import numpy as np

from .._support._arrays import Array
from . import cells
from .columns import rows_of
from .options import TableError
from .table import Table


def means(x: Array, rows: Array | slice = slice(None)) -> list[float]:
    """Of each input, over those of the rows that have it."""
    found = []
    for column in x.T:
        values = column[rows]
        known = values[~np.isnan(values)].astype(np.float64)
        found.append(float((known / max(1, len(known))).sum()))
    return found


class Gaps:
    """Which rows of a table lack a value."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.rows = np.zeros(len(table), bool)
        self.first = (len(table), 0)
        self.in_x = False  # whether x has a NaN, for these or for an unseen category

    def add(self, column: int, missing: Array) -> None:
        if missing.any():
            self.rows |= missing
            self.first = min(self.first, (int(missing.argmax()), column))

    def _error(self, remedy: str) -> TableError:
        text, others = self.table.cell(*self.first), int(self.rows.sum()) - 1
        return TableError(
            f"{self.table.place(*self.first)}: the value is missing"
            + (f" ({cells.quoted(text)})" if text else "")
            + (f", as is one in {rows_of(others)} more" if others else "")
            + f". Pass --missing drop to leave out such rows{remedy}"
        )

    def kept(
        self, x: Array, notes: list[str], targets: "Gaps | None" = None
    ) -> tuple[Array, Array]:
        """The rows of x that stay, and their positions."""
        policy = self.table.options.missing
        dropped = np.zeros(len(x), bool)
        for gaps in (targets, self):
            if gaps is None or not (new := gaps.rows & ~dropped).any():
                continue
            if policy == "error":
                raise gaps._error(", or --missing fill for the column's mean" * (gaps is self))
            what = (
                f"{rows_of(int(new.sum()))} with a missing {'input' if gaps is self else 'target'}"
            )
            first = f"starting at row {gaps.table.lines[new.argmax()]}"
            if policy == "fill" and gaps is self:
                notes.append(f"{gaps.table.name}: filled in the mean in {what}, {first}.")
            else:
                notes.append(f"{gaps.table.name}: left out {what}, {first}.")
                dropped |= new
        if dropped.all():
            remedy = ". Pass --missing fill, or --ignore with the column" * bool(self.rows.any())
            raise TableError(f"{self.table.name}: every row has a missing value{remedy}")
        return x[~dropped] if dropped.any() else x, np.flatnonzero(~dropped)

    def fill(self, x: Array, means: list[float]) -> Array | None:
        """Returns a mask of the cells that it filled, if there are any."""
        if not (self.in_x and (unknown := np.isnan(x)).any()):
            return None
        if len(means) != x.shape[1]:
            message = f"{self.table.name} has values to fill in, but the model has no means"
            raise TableError(f"{message}. Pass --missing drop")
        np.copyto(x, np.array(means), where=unknown)
        return np.asarray(unknown)
