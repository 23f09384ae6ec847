"""From the rows of a text file or a sheet to a table: what lies around the data is left out."""

import collections
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import cells, header, totals
from .header import Row as Row
from .options import TableError
from .table import Source, Table, numbered


def _extent(row: list[Any]) -> int:
    """Up to the last cell that holds something."""
    end = len(row)
    while end and not cells.clean(row[end - 1]):
        end -= 1
    return end


def _spans(lines: list[int]) -> str:
    return f"row {lines[0]}" if len(lines) == 1 else f"rows {lines[0]} to {lines[-1]}"


def _footnotes(rows: list[Row], width: int) -> int:
    """How many rows at the end have one text each, below an empty row."""
    if width > 2:
        for count, (line, row) in enumerate(reversed(rows[1:]), 1):
            texts = [text for text in map(cells.clean, row) if text]
            if len(texts) > 1 or cells.is_number(texts[0]):
                break
            if line > rows[-count - 1][0] + 1:
                return count
    return 0


def _fit(rows: list[Row], width: int, source: Source, delimiter: str | None) -> None:
    """Make each row this wide. A sheet's rows have no ends, so none is too short."""
    for line, row in rows:
        if len(row) == width:
            continue
        if (len(row) < width and delimiter) or _extent(row) > width:
            has = len(row) if len(row) < width else _extent(row)
            hint = f"quote cells that hold {delimiter!r}, " if delimiter and has > width else ""
            raise TableError(
                f"{source.name}, row {line} has {has} cell{'s' * (has != 1)}, where the table has "
                f"{width} column{'s' * (width != 1)}. Correct it, {hint}or pass --skip {line}, "
                "--header with the row of names, or --delimiter"
            )
        row[:] = row[:width] + [""] * (width - len(row))


def arranged(
    given: Iterable[Row], source: Source, notes: list[str], delimiter: str | None
) -> Table:
    skipped, rows, last = set(source.options.skip), [], 0
    for last, row in given:
        if last not in skipped and any(map(cells.clean, row)):
            rows.append((last, row))
    check_skip(source, last)
    if not rows:
        raise TableError(f"{source.name} is empty")
    source.check("cells", min(len(rows), 60) * max(len(row) for _, row in rows[:60]))
    top, start = header.find(rows, source, notes)
    if above := [line for line, _ in rows[: start if top is None else top]]:
        notes.append(f"{source.name}: left out {_spans(above)}, above the table.")
    body, names = rows[start:], [] if top is None else rows[top][1]
    width = _extent(names)
    if top is None:
        usual = collections.Counter(len(row) for _, row in body).most_common(1)[0][0]
        width = max(_extent(row) for _, row in body if len(row) == usual or not delimiter)
    if width > 1:  # comments, and the header again where files were joined
        body = [
            (line, row)
            for line, row in body
            if row != names and not (len(row) == 1 and str(row[0]).startswith("# "))
        ]
    if count := _footnotes(body, width):
        below = _spans([line for line, _ in body[-count:]])
        notes.append(f"{source.name}: left out {below}, below the table.")
        del body[-count:]
    if not body and not source.may_be_empty:
        raise no_rows(source)
    source.check("cells", len(body) * width)
    _fit(body, width, source, delimiter)
    lines = np.array([line for line, _ in body])
    if width == 1 and len(gaps := np.flatnonzero(np.diff(lines) > 1)):
        notes.append(f"{source.name}: left out empty rows, such as row {lines[gaps[0]] + 1}.")
    grid = np.array([row for _, row in body], object).reshape(-1, width)
    names = [cells.clean(name) for name in names[:width]] or [""] * width
    used = [i for i in range(width) if names[i] or any(map(cells.clean, grid[:, i]))]
    if top is None:  # an empty column inside keeps its number
        used = list(range(used[0], width))
    titles = tuple(names[i] or number for i, number in zip(used, numbered(len(used)), strict=True))
    columns = tuple(grid[:, i] for i in used)
    table = Table(source, titles, top is not None, columns, lines, tuple(notes), delimiter)
    return totals.without_totals(table)


def no_rows(source: Source) -> TableError:
    message = f"{source.name} has no rows below its header. If that row is data, pass --header 0"
    return TableError(message)


def check_skip(source: Source, last: int) -> None:
    if (row := max(source.options.skip, default=0)) > last:
        raise TableError(f"--skip {row} is past the end of {source.name}, at row {last}")
