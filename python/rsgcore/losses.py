"""Losses that have a parameter, for a linear output. The others are named by a string.

Each is of the error ``e = output - y``, summed over outputs and averaged over rows. On a network
whose targets are standardized, `e` is in standard units.
"""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any

from . import _core
from ._support import _arguments

__all__ = ["Huber", "Loss", "Quantile"]


class Loss(abc.ABC):
    """The type of this module's losses. They run in the core, so it is not for subclassing."""

    @abc.abstractmethod
    def _compiled(self) -> tuple[str, float | Sequence[float]]:
        """Its name and its parameter."""


@dataclasses.dataclass(frozen=True)
class Huber(Loss):
    """``e**2 / 2`` up to ``abs(e) = delta``, and ``delta * (abs(e) - delta / 2)`` beyond.

    `delta` is in the units of `y`, or in its standard deviations if `y` is standardized.
    """

    delta: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", _arguments.number("delta", self.delta))
        _core.check_loss_parameter(*self._compiled())

    def _compiled(self) -> tuple[str, float]:
        return "huber", self.delta


@dataclasses.dataclass(frozen=True)
class Quantile(Loss):
    """The pinball loss ``max(-level * e, (1 - level) * e)``, which fits that quantile of `y`.

    `levels` is one level, or one for each output. For several quantiles of one target, repeat it
    in as many columns of `y`.
    """

    levels: float | Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", _arguments.per_layer("levels", self.levels))
        _core.check_loss_parameter(*self._compiled())

    def _compiled(self) -> tuple[str, float | Sequence[float]]:
        return "quantile", self.levels


def _checked(name: str, value: Any) -> Loss | str:
    if isinstance(value, str):
        return str(value)
    checked: Loss = _arguments.instance(name, value, Loss, "a name or one of rsgcore.losses")
    return checked


def _described(loss: Any) -> Any:
    """From what a file holds."""
    if not isinstance(loss, dict):
        return loss
    return {"huber": Huber, "quantile": Quantile}[loss["name"]](loss["parameter"])
