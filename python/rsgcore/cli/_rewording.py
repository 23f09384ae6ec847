"""The library's errors and warnings, in terms of flags."""

import contextlib
import re
import warnings
from collections.abc import Collection, Iterator

from ._values import flag

# A name with its value, or alone, but not within a path, a quotation or a flag.
_NAMED = re.compile(
    r"""(?<![\w/.'-])(?P<name>[a-z_]+)(?:="(?P<word>\w+)"|=(?P<number>\d[\w.+-]*)"""
    r"""|=(?P<kind>[A-Z]\w+)\((?:(?P<inside>[\d.]+)|\w*)\)|(?![\w/'-]|\.\w))"""
)
_PHRASES = {
    r"^widths\[\d+\] is": "--hidden has",
    r"^propose_designs needs x and y, with": "the pilots need, beside the test rows,",
    r"\bNone leaves\b": "none leaves",
    r"\braise patience\b": "raise --patience",
}


def reworded(message: object, names: Collection[str], **renamed: str) -> str:
    """The library's words, with ``output="linear"`` and ``batch_size`` written as flags.

    A name that is also a plain word is taken for a flag only as the message's first word.
    """

    def as_flag(found: re.Match[str]) -> str:
        name, value = found["name"], found["word"] or found["number"]
        if found["kind"]:
            kind = re.sub(r"\B(?=[A-Z])", "-", found["kind"]).lower()
            value = f"{kind}:{found['inside']}" if found["inside"] else kind
        if name not in names or not (value or "_" in name or found.start() == 0):
            return found[0]
        return " ".join(filter(None, [flag(renamed.get(name, name)), value]))

    text = _NAMED.sub(as_flag, str(message))
    for pattern, phrase in _PHRASES.items():
        text = re.sub(pattern, phrase, text)
    return text


@contextlib.contextmanager
def in_flags(names: Collection[str], **renamed: str) -> Iterator[None]:
    """Reword the errors and warnings of the library."""
    with warnings.catch_warnings():
        show = warnings.showwarning
        warnings.showwarning = lambda message, *rest, **more: show(
            reworded(message, names, **renamed), *rest, **more
        )
        try:
            yield
        except (ValueError, TypeError, ArithmeticError) as error:
            if error.args:
                error.args = (reworded(error.args[0], names, **renamed), *error.args[1:])
            raise
