"""Tables whose columns have types: Parquet files, and pandas, Polars or Arrow tables in memory."""

import contextlib
import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._support._arrays import Array
from .. import cells
from ..arrow import pa, parquet, pc
from ..options import Source, TableError
from ..table import Column, Table, numbered

TEXT_ONLY = ("delimiter", "encoding", "header")

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def of_columns(
    source: Source, names: Sequence[str], columns: Sequence[Column], matrix: Array | None = None
) -> Table:
    if not columns:
        raise TableError(f"{source.name} is empty")
    lines = np.arange(1, len(columns[0].codes) + 1)
    source.check_skip(len(lines))
    titles = tuple(map(cells.clean, names)) or numbered(len(columns))
    table = Table(source, titles, bool(names), tuple(columns), lines, matrix=matrix)
    return table.taking(~np.isin(lines, source.options.skip))


def _column(values: Any, verbatim: bool) -> Column:
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):  # its texts are not copied for each row
        coded = values.unify_dictionaries().combine_chunks()
        known = [*coded.dictionary.cast(pa.string()).fill_null("").to_pylist(), ""]
        codes = np.asarray(coded.indices.cast(pa.int64()).fill_null(len(known) - 1))
        return Column(pa.array(known), codes).taking(slice(None))
    if types.is_duration(kind):
        return Column.of(None, np.asarray(values.cast(pa.int64())) / _PER_SECOND[kind.unit])
    if types.is_float16(kind):
        return Column.of(None, np.asarray(values).astype(np.float32))
    if types.is_decimal(kind) and not verbatim:  # by way of text, which rounds once
        return Column.of(None, np.asarray(values.cast(pa.string()).cast(pa.float64())))
    is_whole = types.is_integer(kind)
    if types.is_floating(kind) or (is_whole and (pc.max(values).as_py() or 0) < 2**53):
        return Column.of(None, np.asarray(values))
    return Column.of(values.cast(pa.large_string()))


def _from_arrow(data: Any, source: Source, named: bool = True) -> Table:
    names: list[str] = []
    columns = []
    for name, values in zip(data.column_names, data.columns, strict=True):
        if name.startswith("__index_level_"):  # where pandas stores its row numbers
            continue
        try:
            columns.append(_column(values, source.is_verbatim(name, len(names))))
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            source.notes.append(f"{source.name}, column {name!r} holds neither numbers nor text.")
            columns.append(Column.of(pa.nulls(len(values), pa.string())))
        names.append(name)
    return of_columns(source, names if named else (), columns)


def read_parquet(content: bytes, source: Source) -> Table:
    source.refuse("a Parquet file", *TEXT_ONLY, "sheet")
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        # Not by column chunk: pyarrow ends the process when asked about a damaged one.
        groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        source.check("cells", sum(abs(each.num_rows) for each in groups) * len(file.schema_arrow))
        source.check("bytes", sum(abs(each.total_byte_size) for each in groups))
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        data = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=flat).read(flat, False)
        data.validate(full=True)
        for place, field in enumerate(file.schema_arrow):
            if field.name not in flat:  # what it holds is not unpacked
                data = data.add_column(place, field, [pa.nulls(len(data), field.type)])
        return _from_arrow(data, source)
    except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
        raise source.damaged("Parquet", error) from error


def _from_series(series: Any) -> Any:
    """Periods, intervals and objects of several types go by their text."""
    with contextlib.suppress(pa.ArrowException, OverflowError):
        values = pa.array(series, from_pandas=True)
        if not isinstance(getattr(values.type, "value_type", values.type), pa.ExtensionType):
            return values
    return pa.array(series.astype("string"))


def read_frame(frame: Any, source: Source) -> Table:
    """A column that its library marks as categorical stays so, whatever it holds."""
    source.refuse("a table in memory", *TEXT_ONLY, "sheet")
    named, pandas = True, sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        if set(frame.index.names).isdisjoint([None, *frame.columns]):
            frame = frame.reset_index()
        named = list(frame.columns) != list(range(frame.shape[1]))
        names = list(map(str, frame.columns)) if named else numbered(frame.shape[1])
        data = pa.table([_from_series(series) for _, series in frame.items()], names=list(names))
    elif hasattr(frame, "__arrow_c_stream__"):
        data = pa.table(frame)
    else:
        wanted = "a path, an array, or a pandas, Polars or Arrow table"
        raise TypeError(f"{source.name} must be {wanted}, not {type(frame).__name__}")
    marked = [field.name for field in data.schema if pa.types.is_dictionary(field.type)]
    options = dataclasses.replace(source.options, text=(*source.options.text, *marked))
    return _from_arrow(data, dataclasses.replace(source, options=options), named)
