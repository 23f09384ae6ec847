"""Turning Python arguments into the plain types that the core takes.

The rules on values are in the core, where every language shares them, unless only Python has the
argument.
"""

import contextlib
import functools
import inspect
import math
import numbers
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ._errors import Message, named, refusal

P = ParamSpec("P")
T = TypeVar("T")

PerLayer = float | tuple[float, ...]

_HINTS = {
    "dropout": "Use keep, the probability of keeping a layer's input: keep = 1 - dropout. ",
    "lr": "Use learning_rate. ",
    "random_state": "Use seed. ",
}


def _wrong_type(name: str, wanted: str, value: object) -> Exception:
    shown = repr(value) if isinstance(value, str | numbers.Number | None) else type(value).__name__
    return refusal(name, f"must be {wanted}, not {shown}", kind=TypeError)


def instance(name: str, value: T, kind: type, wanted: str) -> T:
    if not isinstance(value, kind):
        raise _wrong_type(name, wanted, value)
    return value


def text(name: str, value: object) -> str:
    return str(instance(name, value, str, "a string"))


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _wrong_type(name, "True or False", value)
    return bool(value)


def _whole(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise _wrong_type(name, "a whole number", value)
    return int(value)


def integer(name: str, value: object) -> int:
    whole = _whole(name, value)
    if abs(whole) >= 2**63:
        raise refusal(name, "does not fit in 64 bits")
    return whole


def number(name: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise _wrong_type(name, "a number", value)
    try:
        return float(value)
    except OverflowError:
        raise refusal(name, "does not fit in a float") from None


def finite(name: str, value: object) -> float:
    if not math.isfinite(real := number(name, value)):
        raise refusal(name, f"must be finite, not {real}")
    return real


def positive(name: str, value: object) -> float:
    if not 0 < (real := number(name, value)) < math.inf:
        raise refusal(name, f"must be positive and finite, not {value}")
    return real


def not_negative(name: str, value: object) -> float:
    if (real := finite(name, value)) < 0:
        raise refusal(name, f"must be 0 or more, not {value}")
    return real


def probability(name: str, value: object) -> float:
    if not 0 < (real := number(name, value)) <= 1:
        raise refusal(name, f"must be above 0 and at most 1, not {value}")
    return real


def chance_of_failure(name: str, value: object) -> float:
    if not 0 < (real := number(name, value)) < 1:
        raise refusal(name, f"is the probability of failure: above 0 and below 1, not {value}")
    return real


def at_least_one(name: str, value: object) -> int:
    """A whole number of any size."""
    if (whole := _whole(name, value)) < 1:
        raise refusal(name, f"must be at least 1, not {whole}")
    return whole


def is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def each(name: str, values: Any, convert: Callable[[str, Any], T]) -> tuple[T, ...]:
    if not is_list(values):
        raise _wrong_type(name, "a list", values)
    return tuple(convert(f"{name}[{i}]", value) for i, value in enumerate(values))


def per_layer(name: str, value: object, convert: Callable[[str, Any], float] = number) -> PerLayer:
    return each(name, value, convert) if is_list(value) else convert(name, value)


def spread(
    name: str, value: object, convert: Callable[[str, Any], T], length: int, unit: str
) -> tuple[T, ...]:
    """A list of this length, or one value that stands for it."""
    if not is_list(value):
        return (convert(name, value),) * length
    if len(values := each(name, value, convert)) != length:
        raise refusal(
            name,
            f"must be one number or a list of {length}, one for each {unit}, "
            f"but has {len(values)} entries",
        )
    return values


def optional(name: str, value: object, convert: Callable[[str, Any], T]) -> T | None:
    return None if value is None else convert(name, value)


def count(name: str, value: object, most: int = 2**63 - 1) -> int:
    whole = integer(name, value)
    if not 1 <= whole <= most:
        raise refusal(name, f"must be from 1 to {most}, not {whole}")
    return whole


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if text(name, value) not in choices:
        listed = ", ".join(f'"{each}"' for each in choices)
        raise refusal(name, f'must be one of {listed}, not "{value}"')
    return str(value)


def limit(name: str, value: object) -> float:
    """A number, with infinity for None."""
    return math.inf if value is None else number(name, value)


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(8), "little") >> 1  # fits a signed column of a table


def seed(value: object) -> int:
    """The given seed, or a fresh one for None."""
    if value is None:
        return fresh_seed()
    whole = _whole("seed", value)
    if not 0 <= whole < 2**64:
        raise refusal("seed", f"must be from 0 to 2**64 - 1, not {whole}")
    return whole


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Say whose `x` or `y` an error is about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        inner = Message(error)
        blamed = Message(named(name), f": {inner}", row=inner.row, column=inner.column)
        raise blamed.error(kind) from None


def keywords_of(function: Callable[..., object]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.name != "self" and p.kind != p.VAR_KEYWORD]


def defaults_of(function: Callable[..., object]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def check_keywords(owner: str, given: Iterable[str], allowed: Collection[str]) -> None:
    for name in given:
        if name not in allowed:
            hint = _HINTS.get(name, "")
            raise TypeError(f"{owner} has no option {name!r}. {hint}It takes: {', '.join(allowed)}")


def lists_its_options(constructor: Callable[P, None]) -> Callable[P, None]:
    """Make the error for an unknown keyword say which are known."""
    allowed = keywords_of(constructor)

    @functools.wraps(constructor)
    def checked(*args: P.args, **kwargs: P.kwargs) -> None:
        check_keywords(type(args[0]).__name__, kwargs, allowed)
        constructor(*args, **kwargs)

    return checked


def only(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}
