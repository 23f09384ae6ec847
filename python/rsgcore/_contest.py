"""All the trajectories of one plan, and the choice among their results."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic

from . import _checkpoint, _core, _progress, _workers
from ._auto_rate import AutoRate
from ._dataset import Dataset
from ._errors import DivergenceError
from ._model import M
from ._plan import SCORES, Plan
from ._run import Run
from ._trajectory import Outcome, Trajectory

# The run with the least gradient looks saturated if its loss is this many times another's, and
# the gap is this share of the first loss.
_FAR_ABOVE = 1.5
_NOTABLE_GAP = 0.01

_MOST_ON_GPU = 64
_WORK_THAT_FILLS_A_GPU = 1 << 30  # weights times rows, in one step of all its runs


# The updates that are done, those that are planned, and how many trajectories have their rate.
Tally = tuple[int, int, int]


def _total(tallies: Iterable[Tally]) -> Tally:
    done, planned, begun = map(sum, zip((0, 0, 0), *tallies, strict=True))
    return done, planned, begun


class Contest(Generic[M]):
    def __init__(self, plan: Plan[M], data: Dataset) -> None:
        plan.check_for(data)
        self.plan = plan
        auto = AutoRate(plan, data) if plan.auto_rate else None
        identity = _checkpoint.identity(plan, data) if plan.checkpoint else {}
        self.trajectories: list[Trajectory[M]] = []
        for number in range(plan.runs):
            path = plan.checkpoint and _checkpoint.beside(plan.checkpoint, "run", number)
            checkpoint = (
                _checkpoint.Checkpoint(path, plan, identity | {"run": number}) if path else None
            )
            self.trajectories.append(Trajectory(plan, data, number, auto, checkpoint))

    @property
    def over(self) -> bool:
        return all(trajectory.over for trajectory in self.trajectories)

    def tally(self) -> Tally:
        return _total((each.done, each.planned, each.has_rate) for each in self.trajectories)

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
        outcomes = [outcome for each in self.trajectories for outcome in each.outcomes]
        failures = [each.failure for each in self.trajectories if each.failure]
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
                f"{missing} of {missing + len(outcomes)} candidates were left out: {failures[0]}"
            )
        return Outcome(self._chosen(best.run, [each.run for each in outcomes]), tuple(warnings))

    def so_far(self) -> Run[M] | None:
        """The best finished result, or else the first unfinished one. None if all have diverged."""
        runs = [outcome.run for each in self.trajectories for outcome in each.outcomes]
        runs += filter(None, (each.so_far() for each in self.trajectories))
        if not runs and self.over:
            return None
        runs = runs or [self.trajectories[0].start()]
        return self._chosen(min(runs, key=self._score), runs) if self.plan.chooses else runs[0]

    def _score(self, run: Run[M]) -> float:
        return math.inf if run.loss is None else float(getattr(run, SCORES[self.plan.select]))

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


def _room_on_gpu(plan: Plan[Any]) -> int:
    """How many such runs to have under way."""
    size = plan.net._core.architecture.weights * plan.options.batch_size
    return max(2, min(_MOST_ON_GPU, _WORK_THAT_FILLS_A_GPU // size))


def _shares(wants: Sequence[int], total: int) -> list[int]:
    """As even as can be, and none above what it wants."""
    shares = [0] * len(wants)
    for served, place in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        shares[place] = min(wants[place], (total - sum(shares)) // (len(wants) - served))
    return shares


def teams(contests: Sequence[Contest[Any]], threads: int | None) -> list[_workers.Team]:
    """A team for each device. Each core takes whole trajectories; spare cores are shared.

    A run on a GPU has a thread too, which mostly waits. Those that are under way together share
    their launches. `threads` limits all the teams together.
    """
    members: dict[str, list[Trajectory[Any]]] = {}
    for contest in contests:
        device = contest.plan.options.device
        members.setdefault("cuda:0" if device == "cuda" else device, []).extend(
            contest.trajectories
        )
    wants = [
        _core.threads()
        if device == "cpu"
        else min(len(own), *(_room_on_gpu(each._plan) for each in own))
        for device, own in members.items()
    ]
    if threads is not None and threads < len(members):  # then the devices take turns
        return [_team([each for own in members.values() for each in own], threads)]
    shares = wants if threads is None else _shares(wants, threads)
    return [_team(own, share) for own, share in zip(members.values(), shares, strict=True)]


def _team(members: Sequence[Trajectory[Any]], threads: int) -> _workers.Team:
    workers = min(threads, len(members))
    return [functools.partial(each.follow, threads // workers) for each in members], workers


def bar(
    wanted: bool | None, label: str, tallies: Callable[[], Iterable[Tally]]
) -> contextlib.AbstractContextManager[_workers.Poll]:
    def look() -> _progress.State:
        done, planned, begun = _total(tallies())
        return label if begun else "choosing a learning rate", done, planned

    return _progress.bar(wanted, look, "step")


def hold(
    contests: Sequence[Contest[Any]],
    threads: int | None,
    progress: bool | None,
    label: str,
    pool: _workers.Executor | None = None,
) -> None:
    """Follow every trajectory, on threads of this process."""
    with bar(progress, label, lambda: (each.tally() for each in contests)) as watch:
        _workers.run_all(teams(contests, threads), watch, pool)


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
