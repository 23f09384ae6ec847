"""The library's errors and warnings, with the options that they name written as flags."""

import contextlib
import warnings
from collections.abc import Collection, Iterator

from .._support._errors import Message, Option
from ._values import flag


@contextlib.contextmanager
def in_flags(names: Collection[str], **renamed: str) -> Iterator[None]:
    """These options have flags of their own names, and those in `renamed` of other names."""
    flags = {name: flag(name) for name in names} | {old: flag(new) for old, new in renamed.items()}

    def as_flag(part: str | Option) -> str | Option:
        if isinstance(part, str) or part.name not in flags:
            return part
        return flags[part.name] + ("" if part.value is None else f" {part.value}")

    def written(cause: object) -> Message:
        return Message(*map(as_flag, Message(cause).parts))

    with warnings.catch_warnings():
        show = warnings.showwarning
        warnings.showwarning = lambda cause, *rest, **more: show(written(cause), *rest, **more)
        try:
            yield
        except (ValueError, TypeError, ArithmeticError) as error:
            if error.args and isinstance(error.args[0], Message):
                error.args = (written(error), *error.args[1:])
            raise
