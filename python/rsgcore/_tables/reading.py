"""Telling a file's format from its bytes, since names mislead."""

import gzip
import io
import os
import zipfile
import zlib

from .._files._saving import Path, checked_path
from ..datasets import _formats
from . import binary, delimited, parquet, workbooks
from .options import Limits, Options, TableError
from .table import Source, Table

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".npy", ".npz", ".idx", ".gz")

_NPY = b"\x93NUMPY"
_OTHERS = {
    (b"\xd0\xcf\x11\xe0",): "an old or encrypted Excel file. Save it as plain xlsx or as CSV",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which could run code and is "
    "never loaded. Save the table as CSV, Parquet or NPY",
    (b"\x89HDF", b"MATLAB ", b"ARROW1", b"SQLite f", b"%PDF", b"\x89PNG", b"\xff\xd8\xff"): "not "
    "CSV, TSV, Parquet, xlsx, NPY, NPZ or IDX",
    (
        b"BZh9",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"7z\xbc\xaf",
    ): "packed, and not by gzip. Unpack it",
}


def _taken(file: io.BufferedIOBase, source: Source) -> bytes:
    content = file.read(-1 if source.limits.bytes is None else source.limits.bytes + 1)
    source.check("bytes", len(content))
    return content


def _from_zip(content: bytes, source: Source) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            source.check("bytes", sum(member.file_size for member in archive.infolist()))
            if any(name.endswith(".npy") for name in archive.namelist()):
                return binary.read_npz(archive, source)
            is_workbook = any(name.startswith("xl/") for name in archive.namelist())
    except TableError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        raise source.damaged("xlsx or NPZ", error) from error
    if not is_workbook:
        raise TableError(
            f"{source.name} is a zip archive, but not xlsx or NPZ. Unpack it, or save it as xlsx"
        )
    return workbooks.read(content, source)


def _from_bytes(content: bytes, source: Source) -> Table:
    source.check("bytes", len(content))
    if content.startswith(_formats.GZIP):
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
                content = _taken(file, source)
        except _formats.GZIP_ERRORS as error:
            raise source.damaged("gzip", error) from error
    if content.startswith(_NPY):
        return binary.read_npy(content, source)
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _from_zip(content, source)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or content[4:5] == b"\x15"):
        return parquet.read(content, source)
    if _formats.is_idx(content):
        return binary.read_idx(content, source)
    for starts, what in _OTHERS.items():
        if content.startswith(starts):
            raise TableError(f"{source.name} is {what}")
    if content[257:262] == b"ustar" and b"\0" in content[:257]:
        raise TableError(f"{source.name} is a tar archive. Unpack it")
    return delimited.read(content, source)


def _from_path(path: str, source: Source) -> Table:
    with open(path, "rb") as file:
        if os.path.isfile(path) and file.peek(len(_NPY)).startswith(_NPY):
            source.check("bytes", os.path.getsize(path))
            return binary.read_npy(path, source)
        return _from_bytes(_taken(file, source), source)


def read(
    source: Path | bytes,
    options: Options | None = None,
    *,
    name: str | None = None,
    limits: Limits | None = None,
    may_be_empty: bool = False,
    shared: bool = False,
) -> Table:
    """A path, or a file's content, whose format is told from its bytes. Messages call it `name`.

    `may_be_empty` accepts a header with no rows. `shared` says that the options serve other files
    too, so that one which does not suit this format gets a note, and is no error.
    """
    notes: list[str] = []
    how = options or Options(), limits or Limits(), may_be_empty, notes if shared else None
    if isinstance(source, bytes):
        table = _from_bytes(source, Source(name or "the table", *how))
    else:
        path = checked_path("source", source, "a path or bytes")
        table = _from_path(path, Source(name or path, *how))
    if shared and (skip := table.options.skip):
        notes.append(f"{table.name}: --skip leaves out row {', '.join(map(str, skip))}.")
    return table.taking(slice(None), *notes) if notes else table
