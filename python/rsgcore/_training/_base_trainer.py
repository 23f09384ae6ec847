"""The arguments and attributes that the compiled trainer and the NumPy reference share."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any, Generic

from .. import _core, optimizers
from .._files._saving import Savable
from .._models._model import M, checked_model
from .._support import _arguments
from ..schedules import Schedule


def _probes(value: object) -> int | str:
    if isinstance(value, str):
        return _arguments.choice("jacobian_probes, if not a count,", value, ["exact"])
    return _arguments.integer("jacobian_probes", value)


def _schedule(value: Schedule | None) -> Schedule | None:
    if value is not None:
        _arguments.instance("schedule", value, Schedule, "one of rsgcore.schedules, or None")
    return value


@dataclasses.dataclass(frozen=True)
class Options:
    """A trainer's options, in plain types."""

    learning_rate: _arguments.PerLayer
    schedule: Schedule | None
    batch_size: int
    sampling: str
    optimizer: optimizers.Optimizer
    weight_decay: float
    jacobian_penalty: float
    jacobian_probes: int | str
    update: str
    seed: int
    threads: int | None
    device: str = "cpu"

    @classmethod
    def checked(cls, **given: Any) -> "Options":
        """From a learning rate and any other keywords of `Trainer`."""
        given = _DEFAULTS | given
        if isinstance(given["learning_rate"], str) and given["learning_rate"] == "auto":
            raise TypeError(
                'learning_rate="auto" is for train, which has the data. A Trainer needs a number'
            )
        return cls(
            _arguments.per_layer("learning_rate", given["learning_rate"]),
            _schedule(given["schedule"]),
            _arguments.integer("batch_size", given["batch_size"]),
            _arguments.text("sampling", given["sampling"]),
            optimizers._checked(given["optimizer"]),
            _arguments.number("weight_decay", given["weight_decay"]),
            _arguments.number("jacobian_penalty", given["jacobian_penalty"]),
            _probes(given["jacobian_probes"]),
            _arguments.text("update", given["update"]),
            _arguments.seed(given["seed"]),
            _arguments.optional("threads", given["threads"], _arguments.integer),
            _arguments.text("device", given["device"]),
        )

    def compiled(self) -> _core.TrainerOptions:
        probes = self.jacobian_probes if isinstance(self.jacobian_probes, int) else None
        return _core.TrainerOptions(
            self.learning_rate,
            self.batch_size,
            self.seed,
            self.threads,
            self.update,
            self.jacobian_penalty,
            probes,
            self.optimizer._compiled(),
            self.weight_decay,
            self.sampling,
            self.device,
        )

    def on(self, threads: int | None) -> "Options":
        """With at most this many threads."""
        if threads is None:
            return self
        return dataclasses.replace(self, threads=min(threads, self.threads or threads))

    def compiled_schedule(self) -> _core.Schedule:
        return _core.Schedule() if self.schedule is None else self.schedule._compiled()

    def encode(
        self,
        network: _core.Network,
        state: _core.TrainerState,
        run: str = "null",
        tensors: dict[str, tuple[str, list[int], bytes]] | None = None,
    ) -> bytes:
        """The file of a trainer with these options."""
        return _core.encode_trainer(
            network, self.compiled(), self.compiled_schedule(), state, run, tensors or {}
        )


class BaseTrainer(Savable, Generic[M]):
    __slots__ = ("__weakref__", "_options")

    @_arguments.lists_its_options
    def __init__(
        self,
        net: M,
        *,
        learning_rate: float | Sequence[float],
        schedule: Schedule | None = None,
        batch_size: int = 100,
        sampling: str = "iid",
        optimizer: optimizers.Optimizer | str = "sgd",
        weight_decay: float = 0.0,
        jacobian_penalty: float = 0.0,
        jacobian_probes: int | str = 1,
        update: str = "simultaneous",
        seed: int | None = None,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self._options = Options.checked(
            learning_rate=learning_rate,
            schedule=schedule,
            batch_size=batch_size,
            sampling=sampling,
            optimizer=optimizer,
            weight_decay=weight_decay,
            jacobian_penalty=jacobian_penalty,
            jacobian_probes=jacobian_probes,
            update=update,
            seed=seed,
            threads=threads,
            device=device,
        )
        self._start(checked_model(net))

    @abc.abstractmethod
    def _start(self, net: M) -> None:
        """Check the options against the network, and copy its weights."""

    @abc.abstractmethod
    def _change_rate(self, options: Options) -> None:
        """Check a new learning rate or schedule, and adopt it."""

    def _change(self, **changed: Any) -> None:
        options = dataclasses.replace(self._options, **changed)
        self._change_rate(options)
        self._options = options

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
        self._change(learning_rate=_arguments.per_layer("learning_rate", value))

    @property
    def schedule(self) -> Schedule | None:
        """It may be set between calls. A new one counts from the trainer's first step too."""
        return self._options.schedule

    @schedule.setter
    def schedule(self, value: Schedule | None) -> None:
        self._change(schedule=_schedule(value))

    @property
    def batch_size(self) -> int:
        return self._options.batch_size

    @property
    def sampling(self) -> str:
        return self._options.sampling

    @property
    def optimizer(self) -> optimizers.Optimizer:
        return self._options.optimizer

    @property
    def weight_decay(self) -> float:
        return self._options.weight_decay

    @property
    def jacobian_penalty(self) -> float:
        return self._options.jacobian_penalty

    @property
    def jacobian_probes(self) -> int | str:
        return self._options.jacobian_probes

    @property
    def update(self) -> str:
        return self._options.update

    @property
    def seed(self) -> int:
        """The seed of the rows and masks: the given one, or the one that was drawn."""
        return self._options.seed

    @property
    def threads(self) -> int | None:
        return self._options.threads

    @property
    def device(self) -> str:
        return self._options.device

    def __repr__(self) -> str:
        return f"<Trainer after {self.updates} updates, at learning_rate={self.learning_rate}>"


_DEFAULTS = _arguments.defaults_of(BaseTrainer.__init__)
