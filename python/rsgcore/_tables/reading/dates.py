"""A column of dates, as days since 1970-01-01 in UTC."""

import re
from typing import Any

import numpy as np

from ..._support._arrays import Array
from .. import cells
from ..arrow import among, matches, pa, pc
from ..options import CHOICES
from ..table import Table
from . import numbers

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = rf"(?:{_MONTHS.replace(' ', '|')})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DATE = (
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d[-.]\d\d[-.]\d\d|\d\d?\.?[- ]{_MONTH}[- ](?:\d\d)?\d\d|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:(?:t|,? )(?P<hours>[01]?\d|2[0-3]):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<sign>[-+])(?P<offset_hours>\d\d):?(?P<offset_minutes>\d\d)?)?)?"
)
_LEAST_BREAK = 5  # years that no date has, which show where a range of short years begins


def is_date(text: str) -> bool:
    return re.fullmatch(_DATE, text.lower(), re.ASCII) is not None


def holds_dates(table: Table, column: int) -> bool:
    votes = matches(pc.utf8_lower(table.columns[column].texts), _DATE)
    return bool(2 * votes.sum() >= (~numbers.parsed(table, column).missing).sum() > 0)


def _parts(days: Any, order: str) -> Array:
    """Years, months and days. `order` counts only where the text leaves it open."""
    pieces = pc.extract_regex(days, r"(?P<a>\w+)\W+(?P<b>\w+)\W+(?P<c>\w+)").flatten()
    months = [
        pc.index_in(pc.utf8_slice_codeunits(p, 0, 3), pa.array(_MONTHS.split())) for p in pieces
    ]
    digits = [
        pc.coalesce(pc.add(m, 1).cast(pa.string()), p) for m, p in zip(months, pieces, strict=True)
    ]
    found = np.array([np.asarray(each.cast(pa.int64())) for each in digits])
    fixed = {
        "ymd": matches(pieces[0], r"\d{4}"),
        "mdy": months[0].is_valid(),
        "dmy": months[1].is_valid(),
    }
    by = {each: found[[each.index(letter) for letter in "ymd"]] for each in CHOICES["dates"]}
    return np.select(
        [np.asarray(rows) for rows in fixed.values()], [by[o] for o in fixed], by[order]
    )


def _days(years: Array, months: Array, days: Array) -> Array:
    """NaN for one that the calendar lacks."""
    month = (12 * (years - 1970) + months - 1).astype("datetime64[M]")
    day = month.astype("datetime64[D]") + (days - 1).astype("timedelta64[D]")
    real = (months >= 1) & (months <= 12) & (day.astype("datetime64[M]") == month)
    return np.where(real, day.astype(np.int64), np.nan)


def _first_year(years: Array, short: Array) -> int | None:
    """Of the century that keeps these years in one range, unless they leave it open."""
    if not short.all():
        return int(np.median(years[~short])) - 50
    kinds = np.unique(years)
    breaks = np.diff(kinds, append=kinds[0] + 100)
    last, size = int(kinds[breaks.argmax()]), int(breaks.max())
    return last + (2000 if last < 50 else 1900) + size // 2 - 99 if size > _LEAST_BREAK else None


def days(
    table: Table, column: int, order: str | None, first_year: int | None, advice: str = ""
) -> tuple[Array, dict[str, Any]]:
    """Float64 with NaN for a missing value; and the order and first year, if they are known."""
    own, order = table.columns[column].as_text(), table.options.dates or order
    texts = pc.utf8_lower(own.texts)
    missing = among(own.texts, table.options.na) | among(texts, cells.MISSING)
    dated = matches(texts, _DATE) & ~missing
    match = pc.extract_regex(texts.filter(dated), f"^{_DATE}$")
    short = ~matches(match.field("day"), r".*\d{4}.*")
    parts = {o: _parts(match.field("day"), o) for o in ([order] if order else CHOICES["dates"])}
    readings = {each: np.full(len(texts), np.nan) for each in parts}
    for each, (years, *rest) in parts.items():
        readings[each][dated] = _days(years + 2000 * short, *rest)
    faults = {each: np.isnan(values) & ~missing for each, values in readings.items()}
    if (fewest := min(faults.values(), key=np.count_nonzero)).any():
        remedies = numbers.remedies(table, row := own.first(fewest), table.cell(row, column))
        like = f"with --dates {order}" if order else "like 2024-12-31"
        raise table.fault(row, column, f"is not a date {like}. {remedies}{advice}")
    best, *others = fitting = [each for each in parts if not faults[each].any()]
    for other in others:
        if (differs := np.abs(readings[other] - readings[best]) > 0).any():
            flags = " or ".join(f"--dates {each}" for each in fitting)
            complaint = f"can be read as more than one date. Pass {flags}"
            raise table.fault(own.first(differs), column, complaint)
    values, (years, *rest) = readings[best], parts[best]
    if (first_year := first_year or _first_year(years, short)) is None:
        complaint = "is among years from all over a century. Write them with four digits"
        raise table.fault(own.first(dated), column, complaint)
    years = np.where(short, first_year + (years - first_year) % 100, years)
    offset = 60 * numbers.field(match, "offset_hours") + numbers.field(match, "offset_minutes")
    offset = np.where(among(match.field("sign"), ["-"]), -offset, offset)
    values[dated] = _days(years, *rest) + (numbers.seconds(match) - 60 * offset) / 86400
    return values[own.codes], {"first_year": first_year} | ({} if others else {"order": best})
