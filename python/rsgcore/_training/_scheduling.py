"""How the runs of several trainings share the threads, and the bar that shows them."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import _core
from .._support import _progress, _workers
from ._best_of import BestOf, Tally, total
from ._plan import Plan
from ._single_run import SingleRun

_WORK_THAT_FILLS_A_GPU = 1 << 30  # weights times rows, in one step of all its runs


def _room_on_gpu(plan: Plan[Any]) -> int:
    """How many such runs to have under way."""
    size = plan.net._core.architecture.weights * plan.options.batch_size
    return max(2, min(_core.most_gpu_runs, _WORK_THAT_FILLS_A_GPU // size))


def _shares(wants: Sequence[int], threads: int) -> list[int]:
    """As even as can be, and none above what it wants."""
    shares = [0] * len(wants)
    for served, place in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        shares[place] = min(wants[place], (threads - sum(shares)) // (len(wants) - served))
    return shares


def teams(trainings: Sequence[BestOf[Any]], threads: int | None) -> list[_workers.Team]:
    """A team for each device. Each core takes whole runs; spare cores are shared.

    A run on a GPU has a thread too, which mostly waits. Those that are under way together share
    their launches. `threads` limits all the teams together.
    """
    members: dict[str, list[SingleRun[Any]]] = {}
    for training in trainings:
        device = training.plan.options.device
        members.setdefault("cuda:0" if device == "cuda" else device, []).extend(training.runs)
    wants = [
        _core.threads()
        if device == "cpu"
        else min(len(own), *(_room_on_gpu(each.plan) for each in own))
        for device, own in members.items()
    ]
    if threads is not None and threads < len(members):  # then the devices take turns
        return [_team([each for own in members.values() for each in own], threads)]
    shares = wants if threads is None else _shares(wants, threads)
    return [_team(own, share) for own, share in zip(members.values(), shares, strict=True)]


def _team(members: Sequence[SingleRun[Any]], threads: int) -> _workers.Team:
    workers = min(threads, len(members))
    return [functools.partial(each.work, threads // workers) for each in members], workers


def bar(
    wanted: bool | None, label: str, tallies: Callable[[], Iterable[Tally]]
) -> contextlib.AbstractContextManager[_workers.Poll]:
    def look() -> _progress.State:
        done, planned, begun = total(tallies())
        return (
            label if begun else "choosing a learning rate",
            done,
            planned if planned < _core.most_iterations else None,
        )

    return _progress.bar(wanted, look, "step")


def run_here(
    trainings: Sequence[BestOf[Any]],
    threads: int | None,
    progress: bool | None,
    label: str,
    pool: _workers.Executor | None = None,
) -> None:
    """Make every run, on threads of this process."""
    with bar(progress, label, lambda: (each.tally() for each in trainings)) as watch:
        _workers.run_all(teams(trainings, threads), watch, pool)
