"""Which rows each member trains on, and which it is judged on."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from .._models._dataset import Dataset
from .._models._network import Network
from .._support._arrays import Array
from .._training._many import Job
from ._problem import Problem

Train = Callable[[Sequence[Job[Network]], Dataset], list[Network]]

_LATEST = 0.2  # the share of the rows that a forecast is scored on
_MOST_TWICE, _SHARE_TWICE = 200, 0.1
_ROWS_AT_ONCE = 1 << 14


@dataclasses.dataclass(frozen=True)
class Split:
    """One member's rows. It may choose its best pass on those of `validation`."""

    training: Array
    validation: Array


@dataclasses.dataclass(frozen=True)
class Held:
    """Rows in rising order, and for each the number of a member that does not train on it."""

    rows: Array
    members: Array

    def __len__(self) -> int:
        return len(self.rows)

    def taking(self, places: Array) -> "Held":
        return Held(self.rows[places], self.members[places])

    def outputs(self, networks: Sequence[Network], x: Array) -> Array:
        """`x` has all the problem's rows."""
        found = np.empty((len(self), networks[0].widths[-1]))
        for member in np.unique(self.members):
            places = np.flatnonzero(self.members == member)
            for part in np.split(places, range(_ROWS_AT_ONCE, len(places), _ROWS_AT_ONCE)):
                found[part] = networks[member].predict(x[self.rows[part]])
        return found


@dataclasses.dataclass(frozen=True)
class Folds:
    """Each of `count` members leaves out a fold. In time, one more trains on the earlier rows."""

    count: int
    splits: list[Split]
    every: Held  # all the rows
    twice: Held  # a few that a second member leaves out too, to show how far members differ
    latest: Held | None  # for that last member, which only gives the score

    @property
    def scored(self) -> Held:
        return self.latest or self.every


def _dealt(problem: Problem, groups: Array, count: int, rng: np.random.RandomState) -> Array:
    """A fold for each group, such that the folds' targets are alike."""
    y = problem.y if problem.classes else problem.y[:, 0]
    if problem.classes:  # a group goes by its rarest class
        y = np.bincount(y).argsort(kind="stable").argsort()[y]
    key = np.full(groups.max() + 1, np.inf)
    np.minimum.at(key, groups, y)
    order = np.lexsort((rng.permutation(len(key)), key))
    turns = np.broadcast_to(np.arange(count), (-(-len(key) // count), count))
    if not problem.classes:
        turns = rng.random_sample(turns.shape).argsort(axis=1)
    folds = np.empty(len(key), int)
    folds[order] = turns.ravel()[: len(key)]
    return folds


def _forecast(time: Array, groups: Array, fold: Array) -> tuple[Split, Array]:
    """A split of the earlier rows, and the latest rows. No group is on both sides."""
    times = np.sort(time)
    first = times[min(len(times) - 1, int((1 - _LATEST) * len(times)))]
    late = time >= first if first > times[0] else time > first
    begun = np.isin(groups, groups[~late])
    new = late & ~begun
    scored = new if 2 * new.sum() >= late.sum() else new | (late & (fold == 0))
    early = ~late & ~np.isin(groups, groups[scored])
    watched = early & (fold == fold[early].max(initial=0))
    parts = [np.flatnonzero(part) for part in (early & ~watched, watched, scored)]
    if not all(map(len, parts)):
        raise ValueError(
            "there are too few different times to train on the earlier rows and score the latest"
        )
    return Split(parts[0], parts[1]), parts[2]


def folds(problem: Problem, count: int, seed: int) -> Folds:
    """At most `count`. No group is on both sides of a split."""
    rows = np.arange(len(problem.y))
    groups = rows if problem.groups is None else problem.groups
    if (count := min(count, groups.max() + 1)) < 2:
        what = "1 sample" if len(rows) == 1 else "one group"
        raise ValueError(f"the table has {what}, so no rows can be held out to score on")
    # This generator's stream is the same in every NumPy.
    rng = np.random.RandomState(divmod(seed, 2**32))
    fold = _dealt(problem, groups, count, rng)[groups]
    order = rng.permutation(groups.max() + 1)
    room = 0 if problem.classes or count < 3 else min(_MOST_TWICE, _SHARE_TWICE * len(rows))
    twice = np.isin(groups, order[np.cumsum(np.bincount(groups)[order]) <= room])
    second = (fold + 1) % count
    outs = [(fold == member) | (twice & (second == member)) for member in range(count)]
    splits, latest = [Split(rows[~out], rows[out]) for out in outs], None
    if problem.time is not None:
        split, scored = _forecast(problem.time, groups, fold)
        splits.append(split)
        latest = Held(scored, np.full(len(scored), count))
    return Folds(int(count), splits, Held(rows, fold), Held(rows[twice], second[twice]), latest)
