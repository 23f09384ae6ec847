"""Parquet files."""

from typing import Any

import numpy as np

from .._support._arrays import Array
from .._support._extras import need
from . import binary, cells
from .options import TableError
from .table import Source, Table


def _is_readable(types: Any, kind: Any) -> bool:
    kinds = ("integer", "floating", "decimal", "boolean", "null", "date", "time", "timestamp")
    texts = ("string", "large_string", "binary", "dictionary")
    return (
        any(getattr(types, f"is_{name}")(kind) for name in kinds + texts)
        or str(kind) == "string_view"
    )


def _values(types: Any, column: Any) -> Array:
    if types.is_dictionary(column.type):  # rows share their strings
        column = column.unify_dictionaries().combine_chunks()
        known = np.append(_values(types, column.dictionary).astype(object), np.array([""], object))
        return np.asarray(known[column.indices.cast("int64").fill_null(len(known) - 1).to_numpy()])
    if types.is_integer(column.type) or types.is_floating(column.type):
        return np.asarray(column)
    texts = [text or "" for text in column.cast("large_string").to_pylist()]
    if types.is_decimal(column.type):
        return np.array([text or "nan" for text in texts], np.float64)
    return np.array(texts, object)


def _columns(content: bytes, source: Source, arrow: Any, parquet: Any) -> list[tuple[str, Array]]:
    file = parquet.ParquetFile(arrow.BufferReader(content))
    # Not by column chunk: pyarrow ends the process when asked about a damaged one.
    groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    rows = sum(abs(group.num_rows) for group in groups)
    source.check("cells", rows * len(file.schema_arrow))
    source.check("bytes", sum(abs(group.total_byte_size) for group in groups))
    # pandas stores its row numbers under such names.
    fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]
    ignored = set(map(cells.folded, source.options.ignore))
    names = [field.name for field in fields if _is_readable(arrow.types, field.type)]
    for field in fields:
        if field.name not in names and cells.folded(field.name) not in ignored:
            raise TableError(
                f"{source.name}, column {field.name!r} holds neither numbers nor text. "
                f"Pass {cells.flag('ignore', field.name)}"
            )
    file = parquet.ParquetFile(arrow.BufferReader(content), read_dictionary=names)
    data = file.read(names, use_threads=False)
    data.validate(full=True)
    return [
        (
            name,
            _values(arrow.types, data[name]) if name in names else np.full(len(data), "", object),
        )
        for name in (field.name for field in fields)
    ]


def read(content: bytes, source: Source) -> Table:
    source.refuse("a Parquet file", *binary.TEXT_ONLY, "sheet")
    arrow, parquet = (need(m, "tables", "Reading Parquet") for m in ("pyarrow", "pyarrow.parquet"))
    try:
        found = _columns(content, source, arrow, parquet)
    except (arrow.ArrowException, OSError, UnicodeError, KeyError) as error:
        raise source.damaged("Parquet", error) from error
    names, columns = [name for name, _ in found], [values for _, values in found]
    return binary.skipping(binary.of_columns(source, names, columns))
