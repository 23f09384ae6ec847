"""Arguments that several of the design procedures take."""

from collections.abc import Collection, Mapping
from typing import Any

from .._models._network import Network
from .._support import _arguments
from .._support._errors import refusal
from .._training import _plan

NETWORK_OPTIONS = [
    name for name in _arguments.keywords_of(Network.__init__) if name not in ("widths", "keep")
]
_MOST_LAYERS = 1000  # the system of Table 2 is solved as a dense matrix


def depth(value: object) -> int:
    layers = _arguments.integer("depth", value)
    if not 2 <= layers <= _MOST_LAYERS:
        raise refusal(
            "depth",
            f"counts the layers of weights, and must be from 2 to {_MOST_LAYERS}, not {layers}",
        )
    return layers


def split(
    owner: str, options: Mapping[str, Any], without: Collection[str] = ()
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options of `Network`, and those of `train`. Both get the seed."""
    training = [*_plan.OPTIONS, "progress"]
    allowed = [name for name in dict.fromkeys(NETWORK_OPTIONS + training) if name not in without]
    _arguments.check_keywords(owner, options, allowed)
    return _arguments.only(options, NETWORK_OPTIONS), _arguments.only(options, training)
