"""All the runs of one plan, and the choice among their results."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Generic

from .._models._dataset import Dataset
from .._models._model import M
from .._support._errors import DivergenceError, Message
from . import _checkpoint
from ._auto_rate import AutoRate
from ._plan import SCORES, Plan
from ._run import Run
from ._single_run import Outcome, SingleRun

# The run with the least gradient looks saturated if its loss is this many times another's, and
# the gap is this share of the first loss.
_FAR_ABOVE = 1.5
_NOTABLE_GAP = 0.01


# The updates that are done, those that are planned, and how many runs have their rate.
Tally = tuple[int, int, int]


def total(tallies: Iterable[Tally]) -> Tally:
    done, planned, begun = map(sum, zip((0, 0, 0), *tallies, strict=True))
    return done, planned, begun


class BestOf(Generic[M]):
    def __init__(self, plan: Plan[M], data: Dataset) -> None:
        plan.check_for(data)
        self.plan = plan
        auto = AutoRate(plan, data) if plan.auto_rate else None
        identity = _checkpoint.identity(plan, data) if plan.checkpoint else {}
        self.runs: list[SingleRun[M]] = []
        for number in range(plan.runs):
            path = plan.checkpoint and _checkpoint.beside(plan.checkpoint, "run", number)
            checkpoint = (
                _checkpoint.Checkpoint(path, plan, identity | {"run": number}) if path else None
            )
            self.runs.append(SingleRun(plan.of_run(number), data, number, auto, checkpoint))

    @property
    def over(self) -> bool:
        return all(each.over for each in self.runs)

    def tally(self) -> Tally:
        return total((each.done, each.planned, each.has_rate) for each in self.runs)

    def result(self) -> Outcome[M] | Exception:
        """The outcome or the failure, or the run so far if it was cut short."""
        try:
            if not self.over and (run := self.so_far()):
                return Outcome(run)
            with keeping("run", self.so_far):
                return self.outcome()
        except Exception as error:
            return error

    def outcome(self) -> Outcome[M]:
        """The best result. Diverged runs are left out, unless there is no other."""
        outcomes = [outcome for each in self.runs for outcome in each.outcomes]
        failures = [each.failure for each in self.runs if each.failure]
        for failure in failures:
            if not outcomes or not isinstance(failure, DivergenceError):
                raise failure
        if not self.plan.chooses:
            return outcomes[0]
        best = min(outcomes, key=lambda outcome: self._score(outcome.run))
        warnings = [*best.warnings, *self._saturation(best.run, [each.run for each in outcomes])]
        if failures:
            missing = self.plan.runs * len(self.plan.stoppings) - len(outcomes)
            warnings.append(
                Message(
                    f"{missing} of {missing + len(outcomes)} candidates were left out: ",
                    failures[0],
                )
            )
        return Outcome(self._chosen(best.run, [each.run for each in outcomes]), tuple(warnings))

    def so_far(self) -> Run[M] | None:
        """The best finished result, or else the first unfinished one. None if all have diverged."""
        runs = [outcome.run for each in self.runs for outcome in each.outcomes]
        runs += filter(None, (each.so_far() for each in self.runs))
        if not runs and self.over:
            return None
        runs = runs or [self.runs[0].before_any_update()]
        return self._chosen(min(runs, key=self._score), runs) if self.plan.chooses else runs[0]

    def _score(self, run: Run[M]) -> float:
        if run.loss is None:
            return math.inf
        if self.plan.select == "evidence":
            return -float(run.log_evidence or 0)
        return float(getattr(run, SCORES[self.plan.select]))

    def _chosen(self, best: Run[M], runs: list[Run[M]]) -> Run[M]:
        return dataclasses.replace(best, seed=self.plan.options.seed, candidates=tuple(runs))

    def _saturation(self, best: Run[M], runs: list[Run[M]]) -> list[str]:
        loss, least = best.loss or 0, min(run.loss or 0 for run in runs)
        far_above = loss > _FAR_ABOVE * least and loss - least > _NOTABLE_GAP * best.history.loss[0]
        if self.plan.select != "gradient" or not far_above:
            return []
        return [
            f"the run with the smallest gradient has a loss of {loss:.3g}, and another of "
            f'{least:.3g}. A saturated network has a small gradient too: consider select="loss"'
        ]


@contextlib.contextmanager
def keeping(name: str, so_far: Callable[[], object]) -> Iterator[None]:
    """Give any exception the work that it cuts short, as this attribute."""
    try:
        yield
    except BaseException as error:
        with contextlib.suppress(DivergenceError, MemoryError):
            if (work := so_far()) is not None:
                vars(error)[name] = work
        raise
