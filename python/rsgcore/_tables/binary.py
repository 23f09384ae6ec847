"""Arrays: NPY, NPZ and IDX."""

import dataclasses
import io
import tokenize
import zipfile
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._support._arrays import Array
from ..datasets import _formats
from . import cells, layout
from .options import TableError
from .table import Source, Table, numbered

TEXT_ONLY = ("delimiter", "encoding", "header")
_NPY_ERRORS = (ValueError, TypeError, SyntaxError, tokenize.TokenError, OverflowError, MemoryError)


def of_columns(
    source: Source, names: Sequence[str], columns: Sequence[Array], matrix: Array | None = None
) -> Table:
    if not len(columns) or not (len(columns[0]) or source.may_be_empty):
        raise TableError(f"{source.name} is empty")
    titles = tuple(map(cells.clean, names)) or numbered(len(columns))
    lines = np.arange(1, len(columns[0]) + 1)
    return Table(source, titles, bool(names), tuple(columns), lines, matrix=matrix)


def skipping(table: Table) -> Table:
    layout.check_skip(table.source, len(table))
    if len(set(table.options.skip)) == len(table) > 0:
        raise TableError(f"--skip leaves no row of {table.name}")
    return table.taking(~np.isin(table.lines, table.options.skip)) if table.options.skip else table


def _column(values: Array, source: Source) -> Array:
    if values.ndim != 1 or values.dtype.kind not in "biufSUM":
        raise TableError(f"{source.name} holds {values.dtype}, and not real numbers or text")
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    return values if values.dtype.kind in "iuf" else values.astype(str).astype(object)


def _from_array(array: Array, source: Source) -> Table:
    """Its first axis runs over the rows, and the others are flattened."""
    if array.ndim == 0 or array.nbytes == 0:
        raise TableError(f"{source.name} has no rows: its array has the shape {array.shape}")
    names = array.dtype.names or ()
    source.check("cells", array.size * max(1, len(names)))
    if names:
        return of_columns(source, names, [_column(array[name], source) for name in names])
    matrix = array.reshape(len(array), -1)
    if matrix.dtype.kind in "iuf" or (matrix.dtype == bool and matrix.shape[1] > 1):
        matrix = matrix.view(np.uint8) if matrix.dtype == bool else matrix
        return of_columns(source, (), list(matrix.T), matrix)
    return of_columns(source, (), [_column(values, source) for values in matrix.T])


def _loaded(load: Callable[[], Any], source: Source) -> Array:
    try:
        return np.asarray(load())
    except (*_NPY_ERRORS, EOFError) as error:
        if "object" in str(error).lower():
            raise TableError(
                f"{source.name} holds pickled objects, which could run code and are never loaded. "
                "Save array.astype(float) or array.astype(str)"
            ) from None
        raise source.damaged("NPY", error) from error


def read_npy(file: bytes | str, source: Source) -> Table:
    """A path is mapped into memory."""
    source.refuse("an NPY file", *TEXT_ONLY, "sheet")

    def load() -> Any:
        if isinstance(file, str):
            return np.load(file, mmap_mode="r", allow_pickle=False)
        return np.load(io.BytesIO(file), allow_pickle=False)

    return skipping(_from_array(_loaded(load, source), source))


def read_npz(archive: zipfile.ZipFile, source: Source) -> Table:
    """The array x with the labels y; or the one chosen, as x_train with y_train."""
    source.refuse("an NPZ file", *TEXT_ONLY)
    names = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]

    def named(wanted: str) -> str | None:
        alike = (name for name in names if name.lower() == wanted.lower())
        return wanted if wanted in names else next(alike, None)

    def table(name: str) -> Table:
        part = dataclasses.replace(source, name=f"{source.name}[{name}]")
        with archive.open(f"{name}.npy") as file:
            array = _loaded(lambda: np.lib.format.read_array(file, allow_pickle=False), part)
        return _from_array(array, part)

    wanted = source.options.sheet or (names[0] if len(names) == 1 else "x")
    if (name := named(wanted)) is None:
        raise TableError(
            f"{source.name} has no array {wanted!r}. Pass --sheet: it has {cells.listed(names)}"
        )
    x, partner = table(name), named("y" + name[1:]) if name[:1] in ("x", "X") else None
    if partner is not None:
        if len(y := table(partner)) != len(x):
            raise TableError(f"{y.name} has {len(y):,} rows, but {x.name} has {len(x):,}")
        x = dataclasses.replace(x, labels=y)
    return skipping(x)


def read_idx(content: bytes, source: Source) -> Table:
    source.refuse("an IDX file", *TEXT_ONLY, "sheet")
    try:
        array = _formats.idx_array(content)
    except ValueError as error:
        raise source.damaged("IDX", error) from None
    return skipping(_from_array(array, source))
