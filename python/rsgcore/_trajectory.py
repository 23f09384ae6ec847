"""One trainer's way from the initial weights, with a result at each place where it may stop."""

import dataclasses
import math
import traceback
from typing import Generic

from . import _core, _history
from ._dataset import Dataset
from ._errors import DivergenceError
from ._model import M
from ._plan import Plan, Stop
from ._run import Run
from ._trainer import Trainer
from ._workers import Poll

# A run has gone wrong if its loss grew by this factor: first on a sample, and then on all rows.
_FIRST_LOOK = 256
_MUCH_WORSE = 10

# Between two measurements against `alpha`, training sees this many times the rows that one takes.
_PASSES_PER_MEASUREMENT = 4


@dataclasses.dataclass(frozen=True)
class Outcome(Generic[M]):
    run: Run[M]
    warnings: tuple[str, ...] = ()


class Trajectory(Generic[M]):
    """It holds a trainer only while it is being followed, or if that was interrupted."""

    def __init__(self, plan: Plan[M], data: Dataset, number: int) -> None:
        self._plan, self._data, self._options = plan, data, plan.options_of(number)
        self._stops = plan.stops(self._options)
        self._live: tuple[Trainer[M], _core.Recorder] | None = None
        self._outcomes: dict[int, Outcome[M]] = {}
        self.planned = max(stop.updates for stop in self._stops)
        self.failure: Exception | None = None
        self.over = False

    @property
    def done(self) -> int:
        """How many of the planned updates are no longer to come."""
        live = self._live
        return self.planned if self.over else live[0].updates if live else 0

    @property
    def outcomes(self) -> list[Outcome[M]]:
        """For the stops that were reached, in the order of their distributions."""
        return [self._outcomes[place] for place in sorted(self._outcomes)]

    def follow(self, threads: int, poll: Poll) -> None:
        try:
            self._follow(threads, poll)
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # which hold the trainer
            self.failure = error
        self.over, self._live = True, None

    def _follow(self, threads: int, poll: Poll) -> None:
        plan, data = self._plan, self._data._core
        shared = dataclasses.replace(
            self._options, threads=min(threads, self._options.threads or threads)
        )
        trainer = Trainer._resumed(plan.net, shared, 0)
        validation = None if plan.validation is None else plan.validation._core
        recorder = _core.Recorder(trainer._core, data, validation, self.planned, plan.record_every)
        self._live = trainer, recorder
        first_loss = trainer._core.sampled_loss(data, _FIRST_LOOK)
        for place, stop in sorted(enumerate(self._stops), key=lambda entry: entry[1].updates):
            norm2 = None
            if plan.alpha is None:
                recorder.run_to(stop.updates, poll)
            else:
                norm2 = self._run_to_alpha(trainer, recorder, stop.updates, plan.alpha, poll)
            warnings = self._judge(trainer, first_loss)
            run = dataclasses.replace(self._result(stop), gradient_norm2=norm2)
            self._outcomes[place] = Outcome(
                self._scored(run, trainer) if plan.chooses else run, warnings
            )

    def _run_to_alpha(
        self, trainer: Trainer[M], recorder: _core.Recorder, most: int, alpha: float, poll: Poll
    ) -> float:
        data = self._data._core
        interval = math.ceil(_PASSES_PER_MEASUREMENT * data.counted() / trainer.batch_size)
        while (norm2 := trainer._core.gradient_norm2(data)) > alpha and trainer.updates < most:
            recorder.run_to(min(most, trainer.updates + interval), poll)
            if poll:
                poll()
        return norm2

    def so_far(self) -> Run[M]:
        return self._result(max(self._stops, key=lambda stop: stop.updates))

    def _result(self, stop: Stop) -> Run[M]:
        if self._live is None:
            network, updates, history = self._plan.net, 0, _history.joined([])
        else:
            trainer, recorder = self._live
            network, updates = trainer.network, trainer.updates
            history = _history.from_columns(recorder.history())
        return Run(
            network=network,
            updates=updates,
            stopping=stop.stopping,
            stopped_at=stop.stopped_at,
            seed=self._options.seed,
            learning_rate=self._options.learning_rate,
            history=history,
            validation_loss=float(history.validation_loss[-1])
            if self._plan.validation and history
            else None,
            _options=self._options,
        )

    def _scored(self, run: Run[M], trainer: Trainer[M]) -> Run[M]:
        data = self._data._core
        return dataclasses.replace(
            run,
            gradient_norm2=trainer._core.gradient_norm2(data),
            loss=trainer._core.sampled_loss(data, len(data)),
        )

    def _judge(self, trainer: Trainer[M], first_loss: float) -> tuple[str, ...]:
        """Catch a run that blew up without overflowing in any of its steps."""
        data = self._data._core
        before, after = first_loss, trainer._core.sampled_loss(data, _FIRST_LOOK)
        if after > _MUCH_WORSE * before and len(data) > _FIRST_LOOK:
            before = self._plan.net._core.sampled_loss(data, len(data))
            after = trainer._core.sampled_loss(data, len(data))
        if after <= _MUCH_WORSE * before:
            return ()
        message = (
            f"training made the loss worse, from {before:.3g} to {after:.3g}: lower learning_rate"
        )
        if math.isinf(after):
            raise DivergenceError(message, trainer.updates)
        return (message,)
