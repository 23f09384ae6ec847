"""A sheet of an xlsx workbook."""

import contextlib
import datetime
import io
import itertools
import warnings
from collections.abc import Iterator
from typing import Any

from .._support._extras import need
from . import cells, layout
from .options import TableError
from .table import Source, Table, numbered


def _cell(value: Any) -> Any:
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return "" if value is None else str(value)


def _rows(sheet: Any, source: Source) -> Iterator[layout.Row]:
    sheet.reset_dimensions()  # some programs state a wrong size
    count = 0
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        source.check("cells", count := count + max(1, len(row)))
        yield line, [_cell(value) for value in row]


def _promise(sheet: Any, source: Source) -> int:
    """0 if it is empty, 1 if it holds notes, and 2 if it holds a table."""
    rows = (row for _, row in _rows(sheet, source))
    filled = (count for row in rows if (count := sum(cell != "" for cell in row)))
    counts = list(itertools.islice(filled, 30))
    return 2 if sum(count > 1 for count in counts) > 1 else min(1, len(counts))


def _chosen(sheets: list[Any], source: Source, notes: list[str]) -> Any:
    titles = [sheet.title for sheet in sheets]
    if (wanted := source.options.sheet) is not None:
        for names in (map(cells.folded, titles), numbered(len(sheets))):
            for sheet, name in zip(sheets, names, strict=True):
                if name == cells.folded(wanted):
                    return sheet
        raise TableError(
            f"{source.name} has no sheet {wanted!r} for --sheet, only {cells.listed(titles)}"
        )
    shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    ranks = [_promise(sheet, source) for sheet in shown]
    best = [sheet for sheet, rank in zip(shown, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1 and max(ranks):
        choices = cells.listed(sheet.title for sheet in best)
        raise TableError(f"{source.name} has the sheets {choices}. Pass --sheet with one")
    if sum(map(bool, ranks)) > 1:
        notes.append(f"{source.name}: read the sheet {best[0].title!r}. --sheet changes that.")
    return best[0]


def read(content: bytes, source: Source) -> Table:
    source.refuse("a workbook", "delimiter", "encoding")
    openpyxl = need("openpyxl", "tables", "Reading xlsx")
    notes: list[str] = []
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it would not save
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            with contextlib.closing(book):
                rows = list(_rows(_chosen(book.worksheets, source, notes), source))
    except TableError:
        raise
    except Exception as error:  # it lets through whatever its parsers raise
        raise source.damaged("xlsx", error) from error
    return layout.arranged(rows, source, notes, None)
