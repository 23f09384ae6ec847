"""Telling a file's format from its bytes, since names mislead."""

import gzip
import io
import os
import zipfile
import zlib
from typing import IO, Any

import numpy as np

from ..._files._saving import checked_path
from ..._support._arrays import plain
from ...datasets import _formats
from ..options import Expected, Limits, Options, Source, TableError
from ..table import Table
from . import arrays, delimited, frames, workbooks

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".npy", ".npz", ".idx", ".gz")

_NPY = b"\x93NUMPY"
_OTHERS = {
    (b"\xd0\xcf\x11\xe0",): "an old or encrypted Excel file. Save it as plain xlsx or as CSV",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which could run code and is "
    "never loaded. Save the table as CSV, Parquet or NPY",
    (b"\x89HDF", b"MATLAB ", b"ARROW1", b"SQLite f", b"%PDF", b"\x89PNG", b"\xff\xd8\xff"): "not "
    "CSV, TSV, Parquet, xlsx, NPY, NPZ or IDX",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "packed, not by gzip. Unpack it",
}


def _taken(file: IO[bytes] | gzip.GzipFile, source: Source) -> bytes:
    content = file.read(-1 if source.limits.bytes is None else source.limits.bytes + 1)
    source.check("bytes", len(content))
    return content


def _from_zip(content: bytes, source: Source) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            source.check("bytes", sum(member.file_size for member in archive.infolist()))
            if any(name.endswith(".npy") for name in archive.namelist()):
                return arrays.read_npz(archive, source)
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


def _from_file(file: IO[bytes], source: Source, path: str | None = None) -> Table:
    if not file.seekable() or source.limits.bytes is not None:
        file, path = io.BytesIO(_taken(file, source)), None
    start = file.read(512)
    file.seek(0)
    if start.startswith(_formats.GZIP):
        try:
            with gzip.GzipFile(fileobj=file) as packed:
                content = _taken(packed, source)
        except _formats.GZIP_ERRORS as error:
            raise source.damaged("gzip", error) from error
        file, start, path = io.BytesIO(content), content[:512], None
    if start.startswith(_NPY):
        return arrays.read_npy(path or file.read(), source)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _from_zip(file.read(), source)
    if start.startswith(b"PAR1\x15"):
        return frames.read_parquet(file.read(), source)
    if _formats.is_idx(start):
        return arrays.read_idx(file.read(), source)
    for starts, what in _OTHERS.items():
        if start.startswith(starts):
            raise TableError(f"{source.name} is {what}")
    if start[257:262] == b"ustar" and b"\0" in start[:257]:
        raise TableError(f"{source.name} is a tar archive. Unpack it")
    return delimited.read(file, source)


def read(
    given: Any,
    options: Options | None = None,
    *,
    name: str | None = None,
    limits: Limits | None = None,
    expected: Expected | None = None,
    shared: bool = False,
) -> Table:
    """A path, a file's content, an array, or a pandas, Polars or Arrow table.

    It may have no rows. Messages call it `name`. `shared` says that the options serve other files
    too, so that one which does not suit this format gets a note, and is no error.
    """
    how = options or Options(), limits or Limits(), expected or Expected(), shared
    if isinstance(given, str | os.PathLike):
        path = checked_path("the table", given)
        with open(path, "rb") as file:
            table = _from_file(file, Source(name or path, *how), path)
    elif isinstance(given, bytes):
        table = _from_file(io.BytesIO(given), Source(name or "the table", *how))
    elif isinstance(given, np.ndarray):
        table = arrays.from_array(plain("the table", given), Source(name or "the table", *how))
    else:
        table = frames.read_frame(given, Source(name or "the table", *how))
    if shared and (skip := table.options.skip):
        table.source.notes.append(f"{table.name}: --skip leaves out row {str(list(skip))[1:-1]}.")
    return table
