"""CSV and its kin, as rows of text."""

import codecs
import collections
import csv
import io
import itertools
import re
from collections.abc import Iterator

from . import cells, layout
from .options import TableError
from .table import Source, Table

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_DELIMITERS = "\t;|,"  # the comma is last, since it may be a decimal one
_SAMPLE = 100


def _decoded(content: bytes, source: Source, notes: list[str]) -> str:
    marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark))
    stated = source.options.encoding or next(marked, None)
    start = content[:4096]
    if not stated and 20 * len(re.findall(rb"[\0-\x08\x0e-\x19]", start)) > len(start):
        raise TableError(
            f"{source.name} is not CSV, TSV, Parquet, xlsx, NPY, NPZ or IDX. "
            "If it is text in UTF-16, pass --encoding utf-16-le"
        )
    try:
        return content.decode(stated or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        before = content[: getattr(error, "start", 0)].decode(stated or "utf-8", "replace")
        where = f"{source.name}, row {len((before + '.').splitlines())}"
    if stated or "\ufffd" in (text := content.decode("cp1252", "replace")):
        message = f"{where} is not in {stated or 'utf-8'}. Pass --encoding with the file's encoding"
        raise TableError(f"{message}, such as cp1252, cp1251 or shift-jis")
    notes.append(f"{where} is not UTF-8, so the file is read as cp1252. --encoding changes that.")
    return text


def _records(lines: list[str], delimiter: str, strict: bool = False) -> "Iterator[list[str]]":
    spaced = (line.replace("\t", " ").strip() + "\n" for line in lines)
    given = spaced if delimiter == " " else lines
    return csv.reader(given, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _agreement(lines: list[str], delimiter: str) -> int:
    """How many lines the delimiter splits into the same number of cells."""
    try:
        widths = collections.Counter(map(len, _records(lines, delimiter)))
    except csv.Error:
        return 0
    most = max((count for width, count in widths.items() if width > 1), default=0)
    return most if 2 * most > widths[1] else 0


def _delimiter(lines: list[str]) -> str:
    filled = (line for line in lines if line.strip() and not line.startswith("# "))
    sample = list(itertools.islice(filled, _SAMPLE))
    best = max(_DELIMITERS, key=lambda delimiter: _agreement(sample, delimiter))
    if _agreement(sample, best):
        return best
    words = sample[-1].split() if sample else []
    return " " if len(words) > 1 and 2 * sum(map(cells.is_number, words)) > len(words) else ","


def _rows(lines: list[str], delimiter: str, source: Source) -> Iterator[layout.Row]:
    reader = _records(lines, delimiter)
    done = count = 0
    try:
        for record in reader:
            end = reader.line_num  # type: ignore[attr-defined]
            if end > done + 1:  # a stray quote would swallow rows without a word
                list(_records([line.rstrip() for line in lines[done:end]], delimiter, strict=True))
            source.check("cells", count := count + len(record))
            yield done + 1, record
            done = end
    except csv.Error:
        raise TableError(
            f'{source.name}, row {done + 1}: a cell does not end. Look for a quote (") that is '
            "not closed, or pass --delimiter"
        ) from None


def read(content: bytes, source: Source) -> Table:
    source.refuse("a text file", "sheet")
    notes: list[str] = []
    text = _decoded(content, source, notes).replace("\0", "")
    if source.limits.cells is not None:  # before each becomes an object
        source.check("cells", max(map(text.count, "\r\n" + _DELIMITERS)) // 2)
    if re.match(r'\s*(\[\s*[\[{]|\{\s*"|<[?!]|<html|<table)', text[:100], re.IGNORECASE):
        raise TableError(f"{source.name} is JSON, XML or a web page. Save the table as CSV")
    lines = io.StringIO(text, newline=None).readlines()
    delimiter = source.options.delimiter
    if lines and (stated := re.fullmatch(r'"?sep=([^"\n])"?\W*', lines[0], re.IGNORECASE)):
        delimiter, lines[0] = delimiter or stated[1], "\n"
    for end in (0, -1):
        if lines and lines[end].startswith("```"):
            lines[end] = "\n"
    delimiter = delimiter or _delimiter(lines)
    return layout.arranged(_rows(lines, delimiter, source), source, notes, delimiter)
