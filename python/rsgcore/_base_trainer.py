"""The arguments and attributes that the compiled trainer and the NumPy reference share."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import NoReturn

from . import _arguments, _core
from ._network import Network, checked_network
from .schedules import Schedule


@dataclasses.dataclass(frozen=True)
class Options:
    learning_rate: _arguments.PerLayer
    schedule: Schedule | None
    batch_size: int
    seed: int
    threads: int | None

    def compiled(self) -> _core.TrainerOptions:
        return _core.TrainerOptions(self.learning_rate, self.batch_size, self.seed, self.threads)


class BaseTrainer(abc.ABC):
    __slots__ = ("__weakref__", "_options")

    @_arguments.lists_its_options
    def __init__(
        self,
        net: Network,
        *,
        learning_rate: float | Sequence[float],
        schedule: Schedule | None = None,
        batch_size: int = 100,
        seed: int | None = None,
        threads: int | None = None,
    ) -> None:
        if schedule is not None:
            _arguments.instance("schedule", schedule, Schedule, "one of rsgcore.schedules, or None")
        self._options = Options(
            _arguments.per_layer("learning_rate", learning_rate),
            schedule,
            _arguments.integer("batch_size", batch_size),
            _arguments.seed(seed),
            None if threads is None else _arguments.integer("threads", threads),
        )
        self._start(checked_network(net))

    @abc.abstractmethod
    def _start(self, net: Network) -> None:
        """Check the options against the network, and copy its weights."""

    @abc.abstractmethod
    def _change_rate(self, options: Options) -> None:
        """Check a new learning rate, and adopt it."""

    @property
    @abc.abstractmethod
    def updates(self) -> int:
        """How many updates have been made."""

    @property
    def learning_rate(self) -> float | tuple[float, ...]:
        """One rate, or one for each layer, as it was given. It may be set between calls."""
        return self._options.learning_rate

    @learning_rate.setter
    def learning_rate(self, value: float | Sequence[float]) -> None:
        rate = _arguments.per_layer("learning_rate", value)
        options = dataclasses.replace(self._options, learning_rate=rate)
        self._change_rate(options)
        self._options = options

    @property
    def schedule(self) -> Schedule | None:
        return self._options.schedule

    @property
    def batch_size(self) -> int:
        return self._options.batch_size

    @property
    def seed(self) -> int:
        """The seed of the rows and masks: the given one, or the one that was drawn."""
        return self._options.seed

    @property
    def threads(self) -> int | None:
        return self._options.threads

    def __copy__(self) -> NoReturn:
        raise TypeError("a shallow copy of a Trainer would share its weights: use trainer.network")

    def __repr__(self) -> str:
        return f"<Trainer after {self.updates} updates, at learning_rate={self.learning_rate}>"
