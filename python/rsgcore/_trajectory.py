"""One trainer's way from the initial weights, with a result at each place where it may stop."""

import dataclasses
import math
import traceback
from typing import Generic

from . import _history
from ._auto_rate import AutoRate
from ._base_trainer import Options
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

_AUTO_TRIES = 5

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

    def __init__(self, plan: Plan[M], data: Dataset, number: int, auto: AutoRate | None) -> None:
        self._plan, self._data, self._auto = plan, data, auto
        self._adopt(plan.options_of(number))
        self.has_rate = auto is None
        self.failure: Exception | None = None
        self.over = False

    def _adopt(self, options: Options) -> None:
        self._options, self._stops = options, self._plan.stops(options)
        self.planned = max(stop.updates for stop in self._stops)
        self._live: Course[M] | None = None
        self._outcomes: dict[int, Outcome[M]] = {}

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
            if self._auto:
                self._follow_safely(self._auto.get(threads, poll), threads, poll)
            else:
                self._follow(threads, poll)
            self._live = None
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # which hold the trainer
            self.failure = error
            if isinstance(error, DivergenceError | MemoryError):
                self._live = None
        self.over = True

    def _follow_safely(self, rate: float, threads: int, poll: Poll) -> None:
        """A rate that was stable in the pilots may blow up later. Then start again, lower."""
        for tries_left in reversed(range(_AUTO_TRIES)):
            self._adopt(dataclasses.replace(self._options, learning_rate=rate))
            self.has_rate = True
            try:
                if self._follow(threads, poll):
                    return
            except DivergenceError:
                if not tries_left:
                    raise
            rate /= math.sqrt(10)

    def _follow(self, threads: int, poll: Poll) -> bool:
        """Returns whether nothing blew up."""
        plan, data, sound = self._plan, self._data._core, True
        self._live = course = Course(plan, self._data, self._options, self.planned, threads, poll)
        first_loss = course.trainer._core.sampled_loss(data, _FIRST_LOOK, poll)
        for place, stop in sorted(enumerate(self._stops), key=lambda entry: entry[1].updates):
            course.run_to(stop.updates)
            snapshot, history = course.result()
            run, trainer = self._run(stop, snapshot, history), course.trainer_at(snapshot)
            warnings = self._judge(trainer, first_loss, poll)
            sound = sound and not warnings
            if plan.patience and snapshot.updates == 0 < course.trainer.updates:
                warnings = (_NO_GAIN,)
            if plan.chooses or plan.alpha:
                run = dataclasses.replace(
                    run,
                    gradient_norm2=trainer._core.gradient_norm2(data, poll),
                    loss=trainer._core.sampled_loss(data, len(data), poll),
                )
            self._outcomes[place] = Outcome(run, warnings)
        return sound

    def so_far(self) -> Run[M] | None:
        """Where it was cut short. None if it has not begun, has finished, or has diverged."""
        if self._live is None:
            return None
        self._live.poll = None
        return self._run(max(self._stops, key=lambda stop: stop.updates), *self._live.result())

    def start(self) -> Run[M]:
        snapshot = Snapshot(self._plan.net, self._options)
        run = self._run(self._stops[0], snapshot, _history.joined([]))
        return (
            run
            if self.has_rate
            else dataclasses.replace(run, learning_rate=math.nan, _options=None)
        )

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

    def _judge(self, trainer: Trainer[M], first_loss: float, poll: Poll) -> tuple[str, ...]:
        """Catch a run that blew up without overflowing in any of its steps."""
        data = self._data._core
        before, after = first_loss, trainer._core.sampled_loss(data, _FIRST_LOOK, poll)
        if after > _MUCH_WORSE * before and len(data) > _FIRST_LOOK:
            before = self._plan.net._core.sampled_loss(data, len(data))
            after = trainer._core.sampled_loss(data, len(data), poll)
        if after <= _MUCH_WORSE * before:
            return ()
        message = (
            f"training made the loss worse, from {before:.3g} to {after:.3g}: lower learning_rate"
        )
        if math.isinf(after):
            raise DivergenceError(message, trainer.updates)
        return (message,)
