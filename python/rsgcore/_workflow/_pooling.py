"""Which kinds of member join the ensemble."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from .._models._network import Network
from .._support._arrays import Array
from . import _scores
from ._calibration import calibrated, sample, tempered
from ._members import Members
from ._problem import Problem
from ._splits import Folds, Held

# Held-out rows meet the members of one fold. The ensemble averages every fold's, which helps most
# where they overfit. So those may have this much more squared error, and still be chosen.
_ALLOWANCE = 1.05
_LEAST_FACTOR, _RAISES = 1 / 8, 2.0 ** (np.arange(13) / 4)


@dataclasses.dataclass(frozen=True)
class Blend:
    """The ensemble's members, and the models of each split that stand for them."""

    members: Sequence[Network]
    parts: Sequence[tuple[float, Members]]  # with their shares

    @property
    def fair(self) -> Array:
        return np.asarray(sum(share * part.fair for share, part in self.parts))

    def outputs(self, held: Held, x: Array) -> Array:
        return np.asarray(sum(share * held.outputs(own.networks, x) for share, own in self.parts))


def _squared_error(outputs: Sequence[Array], problem: Problem, rows: slice) -> float:
    """Of their mean. For classes it is Brier's score."""
    mean, y = np.mean(outputs, axis=0), problem.y[rows]
    if problem.classes:
        losses = np.square(mean - (y[:, None] == np.arange(problem.classes))).sum(axis=1)
    else:
        losses = _scores.row_losses(mean, y, _scores.variances(y, problem.weights(rows)))
    return float(np.average(losses, weights=problem.weights(rows)))


def _calibrated_beside(
    others: Sequence[Members], kinds: Sequence[Members], problem: Problem, folds: Folds
) -> list[Members]:
    """With one temperature, which suits the mean of all.

    A temperature for each member would leave their mean too unsure. So would one by the log loss,
    which is ruled by the few rows where a member is sure and wrong.
    """
    if not problem.classes:
        return [*others, *kinds]
    rows = sample(problem)
    held, fixed = folds.every.taking(rows), [own.held_out[rows] for own in others]
    softest = [held.outputs(tempered(own.networks, _LEAST_FACTOR), problem.x) for own in kinds]

    def error(power: float) -> float:
        raised = [odds / odds.sum(axis=1, keepdims=True) for odds in (p**power for p in softest)]
        return _squared_error([*fixed, *raised], problem, rows)

    factor = _LEAST_FACTOR * min(_RAISES, key=error)
    return [*others, *(Members.of(tempered(own.networks, factor), problem, folds) for own in kinds)]


def pooled(kinds: Sequence[Members], problem: Problem, folds: Folds) -> Blend:
    """The first kind, which kept its best pass; the others, which trained to the end; or all."""
    pools = [[calibrated(kinds[0], problem)]]
    if len(kinds) > 1:
        pools += [_calibrated_beside(first, kinds[1:], problem, folds) for first in (pools[0], [])]
    errors = [_squared_error([own.fair for own in pool], problem, slice(None)) for pool in pools]
    best = pools[np.flatnonzero(np.array(errors) <= _ALLOWANCE * min(errors))[-1]]
    members = [net for own in best for net in own.networks[: folds.count]]
    return Blend(members, [(1 / len(best), own) for own in best])
