"""A trainer at work, with its history and the rules that may end it early."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, Generic

from .. import _core
from .._models._dataset import Dataset
from .._models._model import M
from .._support._workers import Poll
from . import _history
from ._base_trainer import Options
from ._history import History
from ._plan import Plan
from ._trainer import Trainer

# Between two measurements against `alpha`, training sees this many times the rows that one takes.
_PASSES_PER_MEASUREMENT = 4


@dataclasses.dataclass(frozen=True)
class Snapshot(Generic[M]):
    network: M
    options: Options
    state: _core.TrainerState | None = None
    validation_loss: float | None = None

    @property
    def updates(self) -> int:
        return 0 if self.state is None else self.state.updates

    def encode(self, *attachment: Any) -> bytes:
        return self.options.encode(
            self.network._core, self.state or _core.TrainerState(), *attachment
        )


@dataclasses.dataclass(frozen=True)
class Rules:
    """Where the rules that may end a course stand."""

    look_every: int  # which stays, even if the history is thinned
    looks_without_gain: int = 0
    ended_by: str | None = None  # "alpha", "patience" or "callback"


@dataclasses.dataclass(frozen=True)
class Standing(Generic[M]):
    """All that a course needs to go on."""

    present: Snapshot[M]
    best: Snapshot[M] | None
    recorder: tuple[list[list[float]], int, float, int]
    rules: Rules
    curve: tuple[float, ...]  # the losses by which an automatic rate is judged


class Course(Generic[M]):
    def __init__(
        self,
        plan: Plan[M],
        data: Dataset,
        start: Options | Standing[M],
        planned: int,
        threads: int,
        poll: Poll,
    ) -> None:
        self._plan, self._data, self._planned, self._threads = plan, data._core, planned, threads
        self.poll = poll
        earlier = start if isinstance(start, Standing) else None
        at = start.present if isinstance(start, Standing) else Snapshot(plan.net, start)
        self.trainer = Trainer._resumed(at.network, at.options, at.state, threads)
        self._recorder = _core.Recorder(
            self.trainer._core,
            self._data,
            None if plan.validation is None else plan.validation._core,
            planned,
            plan.record_every,
            earlier.recorder if earlier else None,
            poll,
        )
        passes = _PASSES_PER_MEASUREMENT * self._data.counted() / at.options.batch_size
        self._measure_every = math.ceil(passes)
        self.best = earlier.best if earlier else None
        self.rules = earlier.rules if earlier else Rules(self._recorder.spacing)
        self._heading_for: int | None = None  # until the rules have had their turn there
        self._curve_every = _core.curve_spacing(planned) if plan.auto_rate else None
        self.curve = earlier.curve if earlier else ()
        if not earlier:
            self._extend_curve()
            if plan.patience:
                self.best = self._snapshot(self._recorder.validation_loss(poll))
            self._measure()
        elif self.rules.ended_by == "callback":
            self._ask_again()

    def history(self, to_now: bool = True) -> History:
        return _history.from_columns(self._recorder.history(to_now, self.poll))

    def standing(self) -> Standing[M] | None:
        """None if the course was cut short while it was at a point."""
        if self._heading_for is not None and self.trainer.updates >= self._heading_for:
            return None
        return Standing(
            self._snapshot(math.nan), self.best, self._recorder.state(), self.rules, self.curve
        )

    def run_to(self, updates: int, at_point: Callable[[], None] | None = None) -> None:
        """Or until a rule ends the course."""
        plan, trainer, poll = self._plan, self.trainer, self.poll
        watched = plan.patience or plan.callback is not None or at_point
        while not self.rules.ended_by and trainer.updates < updates:
            look = self._next(self.rules.look_every) if watched else self._planned + 1
            measure = self._next(self._measure_every) if plan.alpha else self._planned + 1
            sample = self._next(self._curve_every) if self._curve_every else self._planned + 1
            self._heading_for = min(updates, look, measure, sample)
            self._recorder.run_to(self._heading_for, poll)
            if trainer.updates == sample:
                self._extend_curve()
            if trainer.updates == measure:
                self._measure()
            if looked := trainer.updates == look:
                self._look()
            self._heading_for = None
            if looked and at_point:
                at_point()
            if poll:
                poll()

    def _next(self, every: int) -> int:
        return min(self._planned, (self.trainer.updates // every + 1) * every)

    def _end(self, by: str) -> None:
        self.rules = dataclasses.replace(self.rules, ended_by=by)

    def _extend_curve(self) -> None:
        if self._curve_every:
            self.curve += (
                self.trainer._core.sampled_loss(self._data, _core.curve_rows, self.poll),
            )

    def _measure(self) -> None:
        alpha = self._plan.alpha
        if alpha is not None and self.trainer._core.gradient_norm2(self._data, self.poll) <= alpha:
            self._end("alpha")

    def _look(self) -> None:
        plan = self._plan
        if plan.patience:
            before = self.best
            self.best = self._best_or_present(self._recorder.validation_loss(self.poll))
            waited = self.rules.looks_without_gain + 1 if before is self.best else 0
            self.rules = dataclasses.replace(self.rules, looks_without_gain=waited)
            if waited == plan.patience:
                self._end("patience")
        if plan.callback is not None and plan.callback(self.trainer, self.history()):
            self._end(self.rules.ended_by or "callback")

    def _ask_again(self) -> None:
        """A callback may have ended the run for good, or only until there was time to go on."""
        callback, before = self._plan.callback, self.trainer._options
        if callback is None or not callback(self.trainer, self.history()):
            self.rules = dataclasses.replace(self.rules, ended_by=None)
        # It has had its say at this point.
        self.trainer._change(learning_rate=before.learning_rate, schedule=before.schedule)

    def _snapshot(self, validation_loss: float) -> Snapshot[M]:
        trainer = self.trainer
        network, state = trainer._core.snapshot()
        watched = None if self._plan.validation is None else validation_loss
        return Snapshot(trainer._template.around(network), trainer._options, state, watched)

    def _best_or_present(self, validation_loss: float) -> Snapshot[M]:
        if self.best and not validation_loss < (self.best.validation_loss or 0):
            return self.best
        return self._snapshot(validation_loss)

    def result(self) -> tuple[Snapshot[M], History]:
        """Where the trainer is, or with `patience` the best place where it has been."""
        history = self.history()
        return self._best_or_present(float(history.validation_loss[-1])), history

    def trainer_at(self, snapshot: Snapshot[M]) -> Trainer[M]:
        """To measure with."""
        if snapshot is not self.best:
            return self.trainer
        return Trainer._resumed(snapshot.network, snapshot.options, None, self._threads)
