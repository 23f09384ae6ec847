"""A column of dates, as days since 1970-01-01 in UTC."""

import datetime
import math
import re

import numpy as np

from .._support._arrays import Array
from . import cells, numbers
from .options import CHOICES
from .table import Table

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
MONTH = rf"(?:{_MONTHS.replace(' ', '|')})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DATE = re.compile(
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d[-.]\d\d[-.]\d\d|\d\d?\.?[- ]{MONTH}[- ](?:\d\d)?\d\d|{MONTH} \d\d?,? \d{{4}})"
    r"(?:(?:t|,? )(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?",
    re.ASCII,
)
_EPOCH = datetime.date(1970, 1, 1)


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text.lower()) is not None


def _seconds(match: re.Match[str]) -> float:
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    offset = 60 * int(match["hours"] or 0) + int(match["minutes"] or 0)
    minutes = 60 * hour + int(match["minute"] or 0) + (offset if match["sign"] == "-" else -offset)
    return 60 * minutes + float(match["second"] or 0)


def _days(text: str, order: str) -> float | None:
    """`order` counts only where the text leaves it open."""
    if not (match := _DATE.fullmatch(text.lower())):
        return None
    parts = re.findall(r"\d+|[a-z]+", match["day"])
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "ymd"
    elif parts[0].isalpha() or parts[1].isalpha():
        order = "mdy" if parts[0].isalpha() else "dmy"
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    month = _MONTHS.split().index(month[:3]) + 1 if month.isalpha() else int(month)
    try:
        date = datetime.date(century + int(year), month, int(day))
    except ValueError:
        return None
    return (date - _EPOCH).days + _seconds(match) / 86400


def holds_dates(table: Table, column: int) -> bool:
    texts = [cells.clean(cell) for cell in table.distinct(column)[0]]
    votes = [is_date(text) for text in texts if not numbers.is_missing(table, text)]
    return 2 * sum(votes) >= len(votes) > 0


def days(table: Table, column: int, advice: str = "") -> Array:
    """Float64, with NaN for a missing value."""
    distinct, codes = table.distinct(column)
    texts = [cells.clean(cell) for cell in distinct]
    readings = {
        order: [math.nan if numbers.is_missing(table, t) else _days(t, order) for t in texts]
        for order in ([table.options.dates] if table.options.dates else CHOICES["dates"])
    }
    best = min(readings.values(), key=lambda values: values.count(None))
    if None in best:
        row = int(np.argmax(codes == best.index(None)))
        remedies = numbers.remedies(table, row, table.cell(row, column))
        like = f"with --dates {table.options.dates}" if table.options.dates else "like 2024-12-31"
        raise table.fault(row, column, f"is not a date {like}. {remedies}{advice}")
    fitting = {o: np.array(v, np.float64)[codes] for o, v in readings.items() if None not in v}
    first, *others = fitting.values()
    for other in others:
        if (differs := np.abs(other - first) > 0).any():
            flags = " or ".join(f"--dates {order}" for order in fitting)
            complaint = f"can be read as more than one date. Pass {flags}"
            raise table.fault(int(differs.argmax()), column, complaint)
    return first
