"""One trainer's way from the initial weights, with a result at each place where it may stop."""

import contextlib
import dataclasses
import math
import traceback
from typing import Generic

from .. import _core
from .._models._dataset import Dataset
from .._models._model import M
from .._support._errors import DivergenceError
from .._support._workers import Poll
from . import _history
from ._auto_rate import Attempt, AutoRate
from ._base_trainer import Options
from ._checkpoint import Checkpoint
from ._course import Course, Snapshot, Standing
from ._history import History
from ._plan import Plan, Stop
from ._run import Run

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

    def __init__(
        self,
        plan: Plan[M],
        data: Dataset,
        number: int,
        auto: AutoRate | None,
        checkpoint: Checkpoint[M] | None,
    ) -> None:
        self._plan, self._data, self._auto, self._checkpoint = plan, data, auto, checkpoint
        self._adopt(plan.options_of(number))
        self.has_rate = auto is None
        self.failure: Exception | None = None
        self.over = False

    def _adopt(self, options: Options) -> None:
        self._options, self._stops = options, self._plan.stops(options)
        self.planned = max(stop.updates for stop in self._stops)
        self._live: Course[M] | None = None
        self._rescued: Run[M] | None = None
        self._done = 0
        self._outcomes: dict[int, Outcome[M]] = {}

    @property
    def done(self) -> int:
        live = self._live
        return live.trainer.updates if live else self._done

    @property
    def outcomes(self) -> list[Outcome[M]]:
        """For the stops that were reached, in the order of their distributions."""
        return [self._outcomes[place] for place in sorted(self._outcomes)]

    def follow(self, threads: int, poll: Poll) -> None:
        try:
            self._attempt(threads, poll)
            self._let_go()
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # which hold the trainer
            self.failure = error
            if isinstance(error, DivergenceError) and (live := self._live) and live.best:
                self._rescued = self._run(self._last_stop, live.best, live.history(to_now=False))
            if isinstance(error, DivergenceError | MemoryError):
                self._let_go()
        self.planned = self.done
        self.over = True

    def _let_go(self) -> None:
        self._done, self._live = self.done, None

    @property
    def _last_stop(self) -> Stop:
        return max(self._stops, key=lambda stop: stop.updates)

    def _attempt(self, threads: int, poll: Poll) -> None:
        """An automatic rate that did well in the pilots may fail. Then start again, lower."""
        earlier: Standing[M] | None = None
        if self._checkpoint and (resumed := self._checkpoint.resume()):
            attempt, earlier = resumed
        else:
            attempt = Attempt(
                self._auto.get(threads, poll) if self._auto else self._options.learning_rate
            )
        while True:
            self._adopt(dataclasses.replace(self._options, learning_rate=attempt.learning_rate))
            self.has_rate = True
            try:
                start = earlier or self._options
                self._live = Course(self._plan, self._data, start, self.planned, threads, poll)
                following = self._follow(self._live, attempt)
            except DivergenceError:
                if not self._auto or (following := attempt.next()) is None:
                    raise
            if following is None:
                return
            attempt, earlier = following, None

    def _follow(self, course: Course[M], attempt: Attempt) -> Attempt | None:
        """Returns the attempt to make next, if any."""
        plan, data, poll, harm = self._plan, self._data._core, course.poll, None
        for place, stop in sorted(enumerate(self._stops), key=lambda entry: entry[1].updates):
            self._run_to(course, stop, attempt)
            snapshot, history = course.result()
            run, trainer = self._run(stop, snapshot, history), course.trainer_at(snapshot)
            warning = trainer._core.harm_done(plan.net._core, data, poll)
            harm = harm or warning
            if self._auto and trainer is not course.trainer:  # a blow-up uses up patience too
                harm = harm or course.trainer._core.harm_done(plan.net._core, data, poll)
            if plan.patience and snapshot.updates == 0 < course.trainer.updates:
                warning = _NO_GAIN
            if plan.chooses or plan.alpha:
                run = dataclasses.replace(
                    run,
                    gradient_norm2=trainer._core.gradient_norm2(data, poll),
                    loss=trainer._core.sampled_loss(data, len(data), poll),
                )
            self._outcomes[place] = Outcome(run, (warning,) if warning else ())
        if not self._auto or course.rules.ended_by == "callback":
            return None
        if harm:
            return attempt.next()
        score = snapshot.validation_loss if plan.patience else None
        if score is None:
            score = trainer._core.sampled_loss(data, _core.score_rows, poll)
        return attempt.next(score, course.curve, trainer._core.constant_loss(data))

    def _run_to(self, course: Course[M], stop: Stop, attempt: Attempt) -> None:
        if (checkpoint := self._checkpoint) is None:
            course.run_to(stop.updates)
            return

        def save() -> None:
            if standing := course.standing():
                checkpoint.save(attempt, stop.stopped_at, standing)

        def at_point() -> None:
            ending = course.rules.ended_by or course.trainer.updates >= stop.updates
            if checkpoint.due and not ending:  # the end has a save of its own
                save()

        save()  # so that a bad path shows before the work
        try:
            course.run_to(stop.updates, at_point)
        except BaseException as error:
            if not isinstance(error, DivergenceError):
                with contextlib.suppress(OSError, MemoryError):
                    save()
            raise
        save()

    def so_far(self) -> Run[M] | None:
        """Where it was cut short. After a divergence, only the best that `patience` kept."""
        if self._live is None:
            return self._rescued
        self._live.poll = None
        return self._run(self._last_stop, *self._live.result())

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
