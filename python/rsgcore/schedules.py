"""Factors on the learning rate at step k = 1, 2, ..."""

import abc
import dataclasses

from . import _core
from ._support import _arguments

__all__ = ["Cosine", "Power", "Schedule"]


class Schedule(abc.ABC):
    """The type of this module's schedules. They run in the core, so it is not for subclassing."""

    @abc.abstractmethod
    def _compiled(self) -> _core.Schedule: ...


@dataclasses.dataclass(frozen=True)
class Power(Schedule):
    """The factor ``k ** -exponent`` (rho in Corollary 3)."""

    exponent: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "exponent", _arguments.number("exponent", self.exponent))
        self._compiled()

    def _compiled(self) -> _core.Schedule:
        return _core.Schedule.power(self.exponent)


@dataclasses.dataclass(frozen=True)
class Cosine(Schedule):
    """The factor ``k / warmup`` up to step `warmup`, and then half a cosine from 1 down to 0.

    That is ``(1 + cos(pi * (k - 1 - warmup) / (iterations - warmup))) / 2``. So `iterations`
    includes the warm-up, and later steps are refused.
    """

    iterations: int
    warmup: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, _arguments.integer(name, value))
        if not self.warmup:  # checkpoints know a schedule by its vars, and older ones have no such
            object.__delattr__(self, "warmup")
        self._compiled()

    def _compiled(self) -> _core.Schedule:
        return _core.Schedule.cosine(self.iterations, self.warmup)
