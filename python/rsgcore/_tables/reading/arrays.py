"""Arrays: NPY, NPZ and IDX."""

import dataclasses
import io
import tokenize
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._support._arrays import Array
from ...datasets import _formats
from .. import cells
from ..arrow import pa
from ..options import Source, TableError
from ..table import Column, Table
from . import frames
from .frames import TEXT_ONLY

_NPY_ERRORS = (ValueError, TypeError, SyntaxError, tokenize.TokenError, OverflowError, MemoryError)


def from_array(array: Array, source: Source) -> Table:
    """Its first axis runs over the rows, and the others are flattened."""
    if array.ndim == 0 or array.nbytes == 0:
        raise TableError(f"{source.name} has no rows: its array has the shape {array.shape}")
    names = array.dtype.names or ()
    source.check("cells", array.size * max(1, len(names)))
    matrix = array.reshape(len(array), -1)
    if matrix.dtype == bool and matrix.shape[1] > 1:
        matrix = matrix.view(np.uint8)
    parts = [array[name] for name in names] or list(matrix.T)
    columns = [_column(values, source) for values in parts]
    return frames.of_columns(source, names, columns, matrix if matrix.dtype.kind in "iuf" else None)


def _column(values: Array, source: Source) -> Column:
    if values.ndim != 1 or values.dtype.kind not in "biufSUM":
        raise TableError(f"{source.name} holds {values.dtype}, and not real numbers or text")
    if values.dtype.kind in "iuf":
        return Column.of(None, values.astype(np.float32) if values.dtype == np.float16 else values)
    try:
        texts = pa.array(values if values.dtype.kind == "S" else values.astype(str))
        return Column.of(texts.cast(pa.string()))
    except pa.ArrowInvalid as error:
        raise source.damaged("NPY", error) from error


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

    return from_array(_loaded(load, source), source)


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
        return from_array(array, part)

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
    return x


def read_idx(content: bytes, source: Source) -> Table:
    source.refuse("an IDX file", *TEXT_ONLY, "sheet")
    try:
        array = _formats.idx_array(content)
    except ValueError as error:
        raise source.damaged("IDX", error) from None
    return from_array(array, source)
