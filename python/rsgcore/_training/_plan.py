"""The arguments of `train` and `solve`, checked."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any, Generic

import numpy as np

from .. import _core
from .._files._saving import checked_path
from .._models._dataset import Dataset, as_dataset
from .._models._model import M, Model, checked_model
from .._support import _arguments, _arrays
from ..stopping import Distribution
from ._base_trainer import Options

# What each value of `select` reads from a candidate.
SCORES = {"gradient": "gradient_norm2", "loss": "loss", "validation": "validation_loss"}

_MOST_RUNS = 1_000_000

_TRAINER_OPTIONS = [field.name for field in dataclasses.fields(Options)]
OPTIONS = [
    "iterations",
    "stopping",
    "runs",
    "select",
    "record_every",
    "validation",
    "patience",
    "callback",
    "checkpoint",
    *_TRAINER_OPTIONS,
]
SOLVE_OPTIONS = [
    "iterations",
    "weight_decay",
    "jacobian_weight",
    "runs",
    "record_every",
    "validation",
    "patience",
    "callback",
    "checkpoint",
    "seed",
    "threads",
    "device",
]


@dataclasses.dataclass(frozen=True)
class Plan(Generic[M]):
    net: M
    options: Options
    auto_rate: bool  # then the rate in `options` only stands in
    iterations: int
    stoppings: tuple[Distribution | None, ...]
    runs: int
    select: str
    record_every: int | None
    validation: Dataset | None
    patience: int | None
    callback: Callable[..., object] | None
    checkpoint: str | None
    alpha: float | None = None  # stop once the squared projected gradient is this small
    may_extend: bool = True  # whether it may go on from the checkpoint of a shorter run
    solves: bool = False  # then the rate stands in too
    auto_decay: bool = False

    @property
    def chooses(self) -> bool:
        return self.runs * len(self.stoppings) > 1

    def compiled(self, options: Options) -> _core.RunPlan:
        return _core.RunPlan(
            options.compiled(),
            self.auto_rate,
            self.iterations,
            [None if each is None else each._compiled() for each in self.stoppings],
            self.record_every,
            self.patience,
            self.alpha,
            self.chooses or self.alpha is not None,
            self.callback is not None or self.checkpoint is not None,
            self.solves,
            self.auto_decay,
        )

    def begin(self, data: Dataset, options: Options, checkpoint: bytes | None = None) -> _core.Run:
        """It borrows the network and the rows, so keep this plan and `data` while it lives."""
        validation = None if self.validation is None else self.validation._core
        return _core.Run(self.net._core, data._core, validation, self.compiled(options), checkpoint)

    def stops(self, options: Options) -> list[tuple[int | None, int]]:
        """For each stopping distribution, its R and its count of updates."""
        return self.compiled(options).stops(self.net._core.architecture)

    def check(self) -> None:
        """Refuse what can be refused before any work."""
        self.stops(self.options)

    def check_for(self, data: Dataset) -> None:
        self.check()
        architecture = self.net._core.architecture
        data._core.check_for(architecture)
        if self.validation is not None:
            with _arguments.blaming("validation"):
                self.validation._core.check_for(architecture)

    def options_of(self, run: int) -> Options:
        return dataclasses.replace(self.options, seed=_core.derived_seed(self.options.seed, run))

    def of_run(self, run: int) -> "Plan[M]":
        """The solver draws next to nothing, so its further runs start from other weights."""
        if run == 0 or not self.solves:
            return self
        return dataclasses.replace(self, net=redrawn(self.net, self.options_of(run).seed))


def plan(caller: str, net: M, given: Mapping[str, Any]) -> Plan[M]:
    if "iterations" not in given:
        raise TypeError(f"{caller} needs the option iterations")
    options = {name: given[name] for name in _TRAINER_OPTIONS if name in given}
    if auto_rate := isinstance(rate := options.get("learning_rate", "auto"), str):
        _arguments.choice("learning_rate, if not a number,", rate, ["auto"])
        options["learning_rate"] = 0.5
    stopping = given.get("stopping")
    several = _arguments.is_list(stopping)
    stoppings = (
        _arguments.each("stopping", stopping, _stopping)
        if several
        else (_stopping("stopping", stopping),)
    )
    if not stoppings:
        raise ValueError("stopping is an empty list: give at least one distribution, or None")
    validation = validation_set(given.get("validation"), checked_model(net))
    if (select := given.get("select")) is None:
        select = "validation" if len(stoppings) > 1 else "gradient"
    if _arguments.choice("select", select, SCORES) == "validation" and validation is None:
        raise ValueError(
            'choosing by validation needs validation=(x, y). Or pass select="gradient" or "loss"'
        )
    if (patience := given.get("patience")) is not None:
        patience = _arguments.count("patience", patience)
        if validation is None:
            raise ValueError("patience needs rows to watch: pass validation=(x, y)")
    if (callback := given.get("callback")) is not None and not callable(callback):
        raise TypeError("callback must be a function of the trainer and the history, or None")
    if (checkpoint := checkpoint_path(given.get("checkpoint"))) and len(stoppings) > 1:
        raise ValueError("a checkpoint holds one place to stop: give stopping one distribution")
    return Plan(
        net,
        Options.checked(**options),
        auto_rate,
        _arguments.integer("iterations", given["iterations"]),
        stoppings,
        _arguments.count("runs", given.get("runs", 1), _MOST_RUNS),
        select,
        _arguments.optional("record_every", given.get("record_every"), _arguments.integer),
        validation,
        patience,
        callback,
        checkpoint,
    )


def solver_plan(caller: str, net: M, given: Mapping[str, Any]) -> Plan[M]:
    if auto_decay := isinstance(decay := given.get("weight_decay", "auto"), str):
        _arguments.choice("weight_decay, if not a number,", decay, ["auto"])
    unless_none = {"iterations": _core.most_iterations, "record_every": 1}
    settled = {name: value for name, value in unless_none.items() if given.get(name) is None}
    settled |= {"weight_decay": 0} if auto_decay else {}
    made = plan(caller, net, {**given, **settled})
    select = "validation" if made.validation else "evidence" if auto_decay else "loss"
    return dataclasses.replace(
        made, auto_rate=False, solves=True, auto_decay=auto_decay, select=select
    )


METHODS = {"train": plan, "solve": solver_plan}


def redrawn(net: M, seed: int) -> M:
    """With weights from this seed, but for zeros, such as those of a constant column."""
    architecture = net._core.architecture
    weights, biases, *_ = _core.Network.drawn(architecture.noted(seed, "{}", False)).parameters()
    weights = [np.where(own == 0, 0, new) for own, new in zip(net.weights, weights, strict=True)]
    return net.replace(weights=weights, biases=biases)


def checkpoint_path(value: object) -> str | None:
    return None if value is None else os.path.abspath(checked_path("checkpoint", value))


def _stopping(name: str, value: Any) -> Distribution | None:
    if value is None:
        return None
    checked: Distribution = _arguments.instance(
        name, value, Distribution, "one of rsgcore.stopping, or None"
    )
    return checked


def validation_set(value: Any, net: Model) -> Dataset | None:
    """From a `Dataset`, a tuple of its arguments, or unlabelled rows."""
    if value is None:
        return None
    with _arguments.blaming("validation"):
        if isinstance(value, list) and len(value) == 2 and np.ndim(value[0]) == 2:
            value = tuple(value)  # [x, y], which cannot be a table of two rows
        if not isinstance(value, tuple):
            return as_dataset(value, None, net._core)
        if not 1 <= len(value) <= 3:
            raise ValueError(f"a tuple is (x, y) or (x, y, sample_weight), not {len(value)} items")
        y, weight = (*value[1:], None, None)[:2]
        return Dataset(*_arrays.examples(value[0], y, weight, net._core))
