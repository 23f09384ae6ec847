"""Predictions as a table: CSV that is safe to open in a spreadsheet, xlsx, Parquet or JSON."""

import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._support._arrays import Array
from .._support._text import as_json
from .arrow import matches, pa, parquet, pc
from .encoding.description import Description
from .options import TableError
from .table import Table

Columns = list[tuple[str, Any]]  # names and Arrow arrays

_FORMULA = r"(?s:[\t\r\n].*|\s*[=@].*|\s*[-+].+)"
_SIGNED = r"\s*[-+][0-9.,]+(?:[eE][-+]?[0-9]+)?%?\s*"  # which is a number, and runs nothing
# Where the list separator is not the comma, a spreadsheet starts a cell after these.
_INNER_FORMULA = r'([;\t\r\n])([ "]*[-+=@])'
_CELLS_AT_ONCE = 1 << 18
_SHEET_ROWS = 1_048_576


def predictions(outputs: Array, metadata: Mapping[str, Any], scores: bool = False) -> Columns:
    """From `net.predict`: the values, or else the labels and then each class's output."""
    about = Description.of(metadata)
    labels, width = about.labels, outputs.shape[1]
    if len(labels) == 2 and width == 1:  # the second's probability, as scikit-learn has it
        outputs, width = np.hstack([1 - outputs, outputs]), 2
    if labels and len(labels) != width:
        raise TableError(f"the model has {width} outputs, but {len(labels)} labels")
    count, names = 1 if labels else width, about.targets
    if len(names) != count or (about.numbered and all(name.isdecimal() for name in names)):
        names = ["prediction"] if count == 1 else [f"prediction {i + 1}" for i in range(count)]
    columns = [pa.array(column) for column in outputs.T]
    if labels and metadata.get("multilabel") is True:
        names = list(map(str, labels))
        columns = [*(pa.array(np.int8(column > 0.5)) for column in outputs.T), *columns]
    elif labels:
        known = pa.array(labels if len(set(map(type, labels))) == 1 else list(map(str, labels)))
        columns.insert(0, known.take(outputs.argmax(axis=1)))
    names = [*names, *(f"{'score' if scores else 'p'}({label})" for label in labels)]
    return list(zip(names, columns, strict=True))


def beside(
    columns: Columns, table: Table, rows: Array, copy: Sequence[str]
) -> tuple[Columns, Array]:
    """With a row for each of the table's, and its copied columns. Also which are blank lines."""
    lines = np.sort(np.append(table.lines, table.blank_lines), kind="stable")

    def spread(values: Any, own: Array) -> Any:
        places = np.full(len(lines), -1)
        places[lines.searchsorted(own)] = np.arange(len(own))
        return values.take(pa.array(places, mask=places < 0))

    found = [(name, spread(values, table.lines[rows])) for name, values in columns]
    for column in dict.fromkeys(map(table.find, copy)):
        name = table.names[column]
        name += " (given)" * (name in dict(columns))
        found.append((name, spread(table.columns[column].strings(), table.lines)))
    return found, np.isin(lines, table.blank_lines)


def _fields(values: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    texts = values.cast(pa.string()).fill_null("")
    if not pa.types.is_string(values.type):
        return texts
    bare = pc.utf8_normalize(texts, "NFKC")
    guards = pc.if_else(matches(bare, _FORMULA) & ~matches(bare, _SIGNED), "'", "")
    texts = pc.replace_substring_regex(texts, _INNER_FORMULA, r"\1'\2")
    quotes = pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), '"', "")
    doubled = pc.replace_substring(texts, '"', '""')
    return pc.binary_join_element_wise(quotes, guards, doubled, quotes, "")


def _blocks(columns: Columns) -> Iterator[tuple[slice, list[Any]]]:
    step = max(1, _CELLS_AT_ONCE // len(columns))
    for first in range(0, len(columns[0][1]), step):
        yield (rows := slice(first, first + step)), [values[rows] for _, values in columns]


def to_csv(columns: Columns, blank: Array | None = None) -> Iterator[bytes]:
    yield (",".join(_fields(pa.array([name for name, _ in columns])).to_pylist()) + "\n").encode()
    for rows, block in _blocks(columns):
        lines = pc.binary_join_element_wise(*map(_fields, block), ",")
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)
        lines = lines if blank is None else pc.if_else(blank[rows], "", lines)
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        yield joined[0].as_buffer().to_pybytes() + b"\n"


def _rows(block: list[Any]) -> list[Any]:
    """By way of text, float32 keeps its few digits."""
    wide = (v.cast(pa.string()).cast(pa.float64()) if v.type == pa.float32() else v for v in block)
    return list(zip(*(values.to_pylist() for values in wide), strict=True))


def to_json(columns: Columns) -> Iterator[bytes]:
    yield f'{{"columns": {as_json([name for name, _ in columns], None)}, "rows": ['.encode()
    for rows, block in _blocks(columns):
        yield (", " * (rows.start > 0) + as_json(_rows(block), None)[1:-1]).encode()
    yield b"]}\n"


def to_parquet(columns: Columns) -> Iterator[bytes]:
    names, arrays = zip(*columns, strict=True)
    parquet.write_table(pa.table(list(arrays), names=list(names)), file := io.BytesIO())
    yield file.getvalue()


def to_xlsx(columns: Columns) -> Iterator[bytes]:
    import openpyxl

    if len(columns[0][1]) >= _SHEET_ROWS:
        raise TableError(f"a sheet holds only {_SHEET_ROWS:,} rows: write CSV or Parquet")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        legal = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)
        text = openpyxl.cell.WriteOnlyCell(sheet, legal)
        text.data_type = "s"  # and never a formula
        return text if value else None

    rows = (row for _, block in _blocks(columns) for row in _rows(block))
    for row in itertools.chain([[name for name, _ in columns]], rows):
        sheet.append(list(map(cell, row)))
    book.save(file := io.BytesIO())
    yield file.getvalue()
