"""A trainer at work, with its history and the rules that may end it early."""

import dataclasses
import math
from typing import Generic

from . import _core, _history
from ._base_trainer import Options
from ._dataset import Dataset
from ._history import History
from ._model import M
from ._plan import Plan
from ._trainer import Trainer
from ._workers import Poll

# Between two measurements against `alpha`, training sees this many times the rows that one takes.
_PASSES_PER_MEASUREMENT = 4


@dataclasses.dataclass(frozen=True)
class Snapshot(Generic[M]):
    network: M
    options: Options
    state: _core.TrainerState | None = None
    updates: int = 0
    validation_loss: float | None = None


class Course(Generic[M]):
    def __init__(
        self, plan: Plan[M], data: Dataset, options: Options, planned: int, threads: int, poll: Poll
    ) -> None:
        self._plan, self._data, self._planned, self._threads = plan, data._core, planned, threads
        self.poll = poll
        self.trainer = Trainer._resumed(plan.net, options, None, threads)
        validation = None if plan.validation is None else plan.validation._core
        self._recorder = _core.Recorder(
            self.trainer._core, self._data, validation, planned, plan.record_every, poll
        )
        self._look_every = self._recorder.spacing  # which stays, even if the history is thinned
        passes = _PASSES_PER_MEASUREMENT * self._data.counted() / options.batch_size
        self._measure_every = math.ceil(passes)
        self._best = (
            self._snapshot(self._recorder.validation_loss(self.poll)) if plan.patience else None
        )
        self._looks_without_gain = 0
        self._ended = self._reached_alpha()

    def history(self) -> History:
        return _history.from_columns(self._recorder.history(self.poll))

    def run_to(self, updates: int) -> None:
        """Or until a rule ends the course."""
        plan, trainer, poll = self._plan, self.trainer, self.poll
        watched = plan.patience is not None or plan.callback is not None
        while not self._ended and trainer.updates < updates:
            look = self._next(self._look_every) if watched else self._planned + 1
            measure = self._next(self._measure_every) if plan.alpha else self._planned + 1
            self._recorder.run_to(min(updates, look, measure), poll)
            if trainer.updates == measure:
                self._ended = self._reached_alpha()
            if trainer.updates == look:
                self._ended |= self._look()
            if poll:
                poll()

    def _next(self, every: int) -> int:
        return min(self._planned, (self.trainer.updates // every + 1) * every)

    def _reached_alpha(self) -> bool:
        alpha = self._plan.alpha
        return (
            alpha is not None and self.trainer._core.gradient_norm2(self._data, self.poll) <= alpha
        )

    def _look(self) -> bool:
        """Whether patience has run out, or the callback wants the end."""
        plan = self._plan
        if plan.patience:
            best, self._best = (
                self._best,
                self._best_or_present(self._recorder.validation_loss(self.poll)),
            )
            self._looks_without_gain = self._looks_without_gain + 1 if best is self._best else 0
        wanted = plan.callback is not None and bool(plan.callback(self.trainer, self.history()))
        return wanted or self._looks_without_gain == plan.patience

    def _snapshot(self, validation_loss: float) -> Snapshot[M]:
        trainer = self.trainer
        watched = None if self._plan.validation is None else validation_loss
        return Snapshot(
            trainer.network, trainer._options, trainer._core.state(), trainer.updates, watched
        )

    def _best_or_present(self, validation_loss: float) -> Snapshot[M]:
        if self._best and not validation_loss < (self._best.validation_loss or 0):
            return self._best
        return self._snapshot(validation_loss)

    def result(self) -> tuple[Snapshot[M], History]:
        """Where the trainer is, or with `patience` the best place where it has been."""
        history = self.history()
        return self._best_or_present(float(history.validation_loss[-1])), history

    def trainer_at(self, snapshot: Snapshot[M]) -> Trainer[M]:
        """To measure with."""
        if snapshot is not self._best:
            return self.trainer
        return Trainer._resumed(snapshot.network, snapshot.options, None, self._threads)
