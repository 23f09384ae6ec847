"""Training the recipe's jobs, and what they predict for the rows that they left out."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._models._dataset import Dataset
from .._models._network import Network
from .._support._arrays import Array
from .._training._many import Job, train_many
from . import _scores
from ._problem import Problem, numbered
from ._splits import Folds

_FEW_ROWS = 2000


@dataclasses.dataclass(frozen=True)
class Members:
    """`held_out` is a little flattered, which makes it the better guide to their ensemble."""

    networks: Sequence[Network]  # one for each split
    held_out: Array  # the outputs for every row, from the network that left it out
    fair: Array  # the same, from a pass that the row did not choose

    @classmethod
    def of(cls, networks: Sequence[Network], problem: Problem, folds: Folds) -> "Members":
        held_out = folds.every.outputs(networks, problem.x)
        return cls(networks, held_out, held_out)


def changed(job: Job[Network], **options: Any) -> Job[Network]:
    return Job(job.net, job.rows, job.standardize, **{**job.options, **options})


def trained(jobs: Sequence[Job[Network]], data: Dataset, **where: Any) -> list[Network]:
    """A member that learns nothing is told of in the notes, and not by advice on its options."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"jobs\[", RuntimeWarning)
        return [run.network for run in train_many(jobs, data, **where)]


def _watched(job: Job[Network], x: Array, passes: list[Array]) -> Job[Network]:
    """It adds its predictions for these rows to `passes`, at each point of its history."""
    passes.append(job.net.predict(x))

    def callback(trainer: Any, history: object) -> object:
        passes.append(trainer.predict(x))
        return (own := job.options.get("callback")) and own(trainer, history)

    return changed(job, callback=callback, checkpoint=None)


def _chosen_without_each(problem: Problem, rows: Array, passes: list[Array]) -> Array:
    """For each row, the predictions of the pass that is best on the rows of the other groups."""
    y, weights = problem.y[rows], problem.weights(rows)
    variances = _scores.variances(problem.y, problem.weights())
    groups = numbered(rows if problem.groups is None else problem.groups[rows])
    outputs = np.array(passes, np.float64)
    losses = np.array(
        [np.bincount(groups, weights * _scores.row_losses(own, y, variances)) for own in outputs]
    )
    others = losses.sum(axis=1, keepdims=True) - losses
    last_best = len(passes) - 1 - others[::-1].argmin(axis=0)
    return np.asarray(outputs[last_best[groups], np.arange(len(rows))])


def members(
    jobs: Sequence[Job[Network]], problem: Problem, data: Dataset, folds: Folds, **where: Any
) -> list[Members]:
    """Of each kind in the recipe. `where` has the keywords of `train_many`.

    A member of the first keeps its best pass on its own fold. On a small fold that choice would
    flatter the score, so each row is there predicted by the pass that the others choose. Such
    short runs are watched, so they stay in this process, and keep no checkpoints.
    """

    def kinds(networks: Sequence[Network]) -> list[Members]:
        firsts = range(0, len(networks), count := len(folds.splits))
        return [Members.of(networks[first : first + count], problem, folds) for first in firsts]

    if len(problem.y) > _FEW_ROWS:
        return kinds(trained(jobs, data, **where))
    own = [np.flatnonzero(folds.every.members == member) for member in range(folds.count)]
    passes: list[list[Array]] = [[] for _ in own]
    watched = map(_watched, jobs, (problem.x[rows] for rows in own), passes)
    first, *rest = kinds(
        trained([*watched, *jobs[folds.count :]], data, **where | {"executor": None})
    )
    fair = np.empty((len(problem.y), problem.outputs))
    for rows, seen in zip(own, passes, strict=True):
        fair[rows] = _chosen_without_each(problem, rows, seen)
    return [dataclasses.replace(first, fair=fair), *rest]
