"""Predictions as CSV that is safe to open in a spreadsheet."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._support._arrays import Array
from . import cells, dates
from .description import Description
from .options import TableError

_FORMULA = re.compile(r"[\t\r\n']|\s*(?:[=@]|[-+].)", re.DOTALL)
# Where the list separator is not the comma, a spreadsheet starts a cell after these.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[ "]*[-+=@])')
_DAY_OR_TIME = re.compile(
    rf"\d+[-/:]\d+(?:[-/:]\d+)?(?: ?[ap]m)?|\d\d? ?[ap]m|\d+ \d+/\d+"
    rf"|{dates.MONTH}[-/ ]?\d{{1,4}}|\d\d?[-/ ]?{dates.MONTH}"
)
_KEPT_NUMBER = re.compile(r"0|-?(?:[1-9][0-9]{0,10}|(?:0|[1-9][0-9]{0,5})\.[0-9]{0,4}[1-9])")


def _guarded(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run the text or change it."""
    if _KEPT_NUMBER.fullmatch(text):
        return text
    bare = cells.clean(text).lower()
    changed = cells.is_number(bare) and "inf" not in bare
    changed = changed or dates.is_date(bare) or _DAY_OR_TIME.fullmatch(bare) is not None
    runs = _FORMULA.match(unicodedata.normalize("NFKC", text)) is not None
    return "'" * (changed or runs) + _INNER_FORMULA.sub("'", text)


def _text_field(text: str) -> str:
    text = _guarded(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Strings stay text in a spreadsheet, and never act as formulas. None is an empty cell."""
    text_field = functools.cache(_text_field)

    def line(row: Sequence[Any]) -> str:
        fields = (text_field(v) if isinstance(v, str) else "" if v is None else str(v) for v in row)
        return (",".join(fields) or '""') + "\n"

    return line(header) + "".join(map(line, rows))


def predictions(outputs: Array, metadata: Mapping[str, Any]) -> tuple[list[str], list[list[Any]]]:
    """A header and rows from `net.predict`: the label and each class's output, or the values."""
    about = Description.of(metadata)
    labels, width = about.labels, outputs.shape[1]
    if len(labels) == 2 and width == 1:  # the second's probability, as scikit-learn has it
        outputs, width = np.hstack([1 - outputs, outputs]), 2
    if labels and len(labels) != width:
        raise TableError(f"the model has {width} outputs, but {len(labels)} labels")
    count = 1 if labels else width
    names = about.targets
    if len(names) != count or (about.numbered and all(name.isdecimal() for name in names)):
        names = ["prediction"] if count == 1 else [f"prediction {i + 1}" for i in range(count)]
    # By way of text, float32 keeps its few digits.
    rows = (outputs.astype(str).astype(float) if outputs.dtype == np.float32 else outputs).tolist()
    if labels:
        rows = [[labels[i], *row] for i, row in zip(outputs.argmax(axis=1), rows, strict=True)]
    return [*names, *(f"p({label})" for label in labels)], rows
