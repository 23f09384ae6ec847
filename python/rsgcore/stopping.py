"""Distributions of the stopping iteration R.

`rsgcore.train` draws R from 1 to N = ``iterations`` before it starts, and makes R - 1 updates.
"""

import abc
import dataclasses

from numpy.typing import ArrayLike

from . import _core
from ._support import _arguments, _arrays

__all__ = ["Custom", "Distribution", "Gamma", "StepWeighted", "Tail", "Uniform"]


class Distribution(abc.ABC):
    """The type of this module's distributions. For one of your own, use `Custom`."""

    @abc.abstractmethod
    def _compiled(self) -> _core.Stopping: ...


@dataclasses.dataclass(frozen=True)
class Uniform(Distribution):
    """Every iteration is equally likely (Theorem 1)."""

    def _compiled(self) -> _core.Stopping:
        return _core.Stopping.uniform()


@dataclasses.dataclass(frozen=True)
class Tail(Distribution):
    """Uniform on the `last` iterations (eq. 13), which must be at most N."""

    last: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "last", _arguments.integer("last", self.last))
        self._compiled()

    def _compiled(self) -> _core.Stopping:
        return _core.Stopping.tail(self.last)


@dataclasses.dataclass(frozen=True)
class StepWeighted(Distribution):
    """In proportion to ``rate * (1 - 13 * rate / 16)`` at each step (Corollary 3).

    The rate is the largest of the layers', times the schedule. It must be below 16/13.
    """

    def _compiled(self) -> _core.Stopping:
        return _core.Stopping.step_weighted()


@dataclasses.dataclass(frozen=True)
class Gamma(Distribution):
    """A gamma density that rises to its peak at N (section 7).

    P(R = k) is in proportion to ``(k * exp(-k / N)) ** (shape - 1)``, for a `shape` above 1.
    """

    shape: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", _arguments.number("shape", self.shape))
        self._compiled()

    def _compiled(self) -> _core.Stopping:
        return _core.Stopping.gamma(self.shape)


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Custom(Distribution):
    """P(R = k) in proportion to ``weights[k - 1]``, with one weight for each of N iterations."""

    weights: tuple[float, ...]

    def __init__(self, weights: ArrayLike) -> None:
        object.__setattr__(self, "weights", tuple(_arrays.listed("weights", weights)))
        self._compiled()

    def _compiled(self) -> _core.Stopping:
        return _core.Stopping.custom(self.weights)

    def __repr__(self) -> str:
        return f"Custom(<{len(self.weights)} weights>)"
