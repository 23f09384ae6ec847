"""One trainer's way from the initial weights, with a result at each place where it may stop."""

import dataclasses
import math
import traceback
from typing import Generic

from . import _history
from ._course import Course, Snapshot
from ._dataset import Dataset
from ._errors import DivergenceError
from ._history import History
from ._model import M
from ._plan import Plan, Stop
from ._run import Run
from ._trainer import Trainer
from ._workers import Poll

# A run has gone wrong if its loss grew by this factor: first on a sample, and then on all rows.
_FIRST_LOOK = 256
_MUCH_WORSE = 10

_NO_GAIN = (
    "the validation loss never fell, so the result is the network as it was given: "
    "lower learning_rate or record_every, or raise patience"
)


@dataclasses.dataclass(frozen=True)
class Outcome(Generic[M]):
    run: Run[M]
    warnings: tuple[str, ...] = ()


class Trajectory(Generic[M]):
    """It holds a trainer only while it is being followed, or if that was interrupted."""

    def __init__(self, plan: Plan[M], data: Dataset, number: int) -> None:
        self._plan, self._data, self._options = plan, data, plan.options_of(number)
        self._stops = plan.stops(self._options)
        self._live: Course[M] | None = None
        self._outcomes: dict[int, Outcome[M]] = {}
        self.planned = max(stop.updates for stop in self._stops)
        self.failure: Exception | None = None
        self.over = False

    @property
    def done(self) -> int:
        """How many of the planned updates are no longer to come."""
        live = self._live
        return self.planned if self.over else live.trainer.updates if live else 0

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
        self._live = course = Course(plan, self._data, self._options, self.planned, threads)
        first_loss = course.trainer._core.sampled_loss(data, _FIRST_LOOK)
        for place, stop in sorted(enumerate(self._stops), key=lambda entry: entry[1].updates):
            course.run_to(stop.updates, poll)
            snapshot, history = course.result()
            run, trainer = self._run(stop, snapshot, history), course.trainer_at(snapshot)
            warnings = self._judge(trainer, first_loss)
            if plan.patience and snapshot.updates == 0 < course.trainer.updates:
                warnings = (_NO_GAIN,)
            if plan.chooses or plan.alpha:
                run = dataclasses.replace(
                    run,
                    gradient_norm2=trainer._core.gradient_norm2(data),
                    loss=trainer._core.sampled_loss(data, len(data)),
                )
            self._outcomes[place] = Outcome(run, warnings)

    def so_far(self) -> Run[M]:
        stop = max(self._stops, key=lambda stop: stop.updates)
        if self._live is None:
            return self._run(stop, Snapshot(self._plan.net, self._options), _history.joined([]))
        return self._run(stop, *self._live.result())

    def _run(self, stop: Stop, snapshot: Snapshot[M], history: History) -> Run[M]:
        return Run(
            network=snapshot.network,
            updates=snapshot.updates,
            stopping=stop.stopping,
            stopped_at=stop.stopped_at,
            seed=self._options.seed,
            learning_rate=self._options.learning_rate,
            history=history,
            validation_loss=snapshot.validation_loss,
            _options=snapshot.options,
            _state=snapshot.state,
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
