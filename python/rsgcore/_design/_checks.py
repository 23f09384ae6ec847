"""Arguments that several of the design procedures take."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from .. import _arguments, _plan
from .._network import Network

NETWORK_OPTIONS = [
    name for name in _arguments.keywords_of(Network.__init__) if name not in ("widths", "keep")
]
_MOST_LAYERS = 1000  # the system of Table 2 is solved as a dense matrix


def positive(name: str, value: object) -> float:
    number = _arguments.number(name, value)
    if not 0 < number < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {number}")
    return number


def keep_rate(name: str, value: object) -> float:
    number = _arguments.number(name, value)
    if not 0 < number <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {number}")
    return number


def at_least_one(name: str, value: object) -> int:
    whole = _arguments.integer(name, value)
    if whole < 1:
        raise ValueError(f"{name} must be at least 1, not {whole}")
    return whole


def depth(value: object) -> int:
    layers = _arguments.integer("depth", value)
    if not 2 <= layers <= _MOST_LAYERS:
        raise ValueError(
            f"depth counts the layers of weights, and must be from 2 to {_MOST_LAYERS}, "
            f"not {layers}"
        )
    return layers


def positives(name: str, value: object, *lengths: int) -> tuple[float, ...]:
    """A list of one of these lengths, or one number that stands for a list of the first."""
    if not _arguments.is_list(value):
        return (positive(name, value),) * lengths[0]
    if len(values := _arguments.each(name, value, positive)) not in lengths:
        raise ValueError(
            f"at this depth {name} must be one number or a list of "
            f"{' or '.join(map(str, lengths))}, but has {len(values)} entries"
        )
    return values


def split(
    owner: str, options: Mapping[str, Any], without: Collection[str] = ()
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options of `Network`, and those of `train`. Both get the seed."""
    training = [*_plan.OPTIONS, "progress"]
    allowed = [name for name in dict.fromkeys(NETWORK_OPTIONS + training) if name not in without]
    _arguments.check_keywords(owner, options, allowed)
    return only(options, NETWORK_OPTIONS), only(options, training)


def only(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}
