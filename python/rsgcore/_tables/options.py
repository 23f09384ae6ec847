"""What settles an ambiguous file, and the error that asks for it."""

import codecs
import dataclasses

from .._support import _arguments

CHOICES = {
    "decimal": (".", ","),
    "dates": ("dmy", "mdy", "ymd"),
    "missing": ("error", "drop", "fill"),
    "unseen": ("error", "ignore"),
}
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class TableError(ValueError):
    """One line that names the file, the row, the column, and the flag that settles it."""


@dataclasses.dataclass(frozen=True)
class Options:
    """How a file is read. Each field is the flag of its name, and None leaves it to the file.

    Rows are numbered as an editor or a spreadsheet shows them, from 1.

    Attributes
    ----------
    delimiter
        One character, or "tab", "comma", "semicolon", or "space" for any run of blanks.
    decimal
        "." or ",". The other one may then group thousands.
    encoding
        A name that Python knows, such as "cp1251".
    header
        The row that has the columns' names, or 0 if none has.
    sheet
        A workbook's sheet, by name or by number from 1, or an NPZ file's array.
    skip
        Rows to leave out, such as one of totals.
    dates
        The order in 01/02/03: "dmy", "mdy" or "ymd".
    na
        More cells that stand for a missing value, such as "-999".
    missing
        "error"; "drop" the row; or "fill" an input with its mean in training. A row without its
        target is dropped under "fill" too.
    unseen
        For a category that the model has not met: "error", or "ignore" to fill in the means.
    ignore
        Columns that are not inputs.
    text
        Columns that hold categories, whatever they look like.
    """

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    skip: tuple[int, ...] = ()
    dates: str | None = None
    na: tuple[str, ...] = ()
    missing: str = "error"
    unseen: str = "error"
    ignore: tuple[str, ...] = ()
    text: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        for name, choices in CHOICES.items():
            if getattr(self, name) is not None or name in ("missing", "unseen"):
                _arguments.choice(f"--{name}", getattr(self, name), choices)
        for name in ("na", "ignore", "text"):
            settle(name, _arguments.each(f"--{name}", getattr(self, name), _arguments.text))
        settle("skip", _arguments.each("--skip", self.skip, _arguments.at_least_one))
        if self.header is not None and _arguments.integer("--header", self.header) < 0:
            raise TableError(f"--header is a row from 1, or 0 for none, not {self.header}")
        if self.delimiter is not None:
            settle("delimiter", mark := _DELIMITERS.get(self.delimiter, self.delimiter))
            if len(mark) != 1 or mark in '"\r\n':
                wanted = "one character, or tab, space, comma or semicolon"
                raise TableError(f"--delimiter must be {wanted}, not {mark!r}")
        if self.encoding is not None:
            try:
                "a".encode(codecs.lookup(self.encoding).name)
            except (LookupError, ValueError):
                message = f"--encoding {self.encoding} is unknown: try utf-8, cp1252 or utf-16"
                raise TableError(message) from None


@dataclasses.dataclass(frozen=True)
class Limits:
    """The most that an upload may hold: cells, also once encoded, and bytes once unpacked."""

    cells: int | None = None
    bytes: int | None = None

    def check(self, name: str, unit: str, count: int) -> None:
        if (most := getattr(self, unit)) is not None and count > most:
            raise TableError(f"{name} is too large: it comes to more than {most:,} {unit}")
