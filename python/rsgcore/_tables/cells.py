"""What one cell says. A cell is text, or a number that its file stores as a number."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

# In a column of text, only the errors are missing values: "NA" may be Namibia.
ERRORS = frozenset(["#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"])
MISSING = ERRORS | {"", "na", "n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?", "-", "."}
TRUTHS = {"false": 0.0, "true": 1.0}

_INVISIBLE = dict.fromkeys(map(ord, "\0\x1a\u200b\u200e\u200f\ufeff"))
_CURRENCY = "[$€£¥₹]"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?P<before>{_CURRENCY})? ?(?P<inner>-)?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf" ?(?P<after>%|{_CURRENCY})?(?P<last>-)?(?(open)\))"
)
_GROUPED = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}' ])(?:[0-9]{{2,3}}\1)*[0-9]{{3}})"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_LONGEST_NUMBER = 400


def clean(cell: Any) -> str:
    """As text, with single spaces inside and none around."""
    if isinstance(cell, str):
        if not (cell.isascii() and cell.isprintable()):
            cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
        return " ".join(cell.split())
    if cell != cell:
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def folded(name: str) -> str:
    """Without what people change as they type a name again: case, spaces and underscores."""
    words = unicodedata.normalize("NFKC", clean(name)).casefold().removeprefix("# ")
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", words.replace("_", " "))


def number(text: str, mark: str) -> float | None:
    """Clean text under this decimal mark, with any grouping, currency sign or percent sign."""
    if len(text) > _LONGEST_NUMBER:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("²", "^").replace("³", "^"))
        text = text.replace("\u2212", "-").replace("\u2013", "-").replace("\u2019", "'")
    if not (match := _DRESSED.fullmatch(text)):
        return math.inf if text.lower().lstrip("+-") in ("inf", "infinity") else None
    signs = [sign for sign in match.group("open", "sign", "inner", "last") if sign]
    parts = _GROUPED[mark].fullmatch(digits := match["digits"])
    if not parts or digits == mark or len(signs) > 1:
        return None
    digits = (digits.replace(parts[1], "") if parts[1] else digits).replace(",", ".")
    power = int((match["exponent"] or "e0")[1:]) - 2 * (match["after"] == "%")
    return float(f"{'-' if signs and signs != ['+'] else ''}{digits}e{power}")


def is_number(text: str) -> bool:
    return number(text, ".") is not None or number(text, ",") is not None


def quoted(text: object) -> str:
    """For a message, which stays on one line."""
    return repr(text[:40] + "..." if isinstance(text, str) and len(text) > 43 else text)


def listed(texts: Iterable[object], most: int = 8) -> str:
    shown = [quoted(text) for text in texts]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def flag(option: str, value: object) -> str:
    """As it is typed in a shell."""
    word = str(value)
    if not re.fullmatch(r"[\w.,/:+-]+", word):
        word = quoted(word)
    return f"--{option}{'=' if str(value).startswith('-') else ' '}{word}"
