"""Ridge and logistic models among the members, where they do better than the networks alone."""

import numpy as np

from .. import optimizers, schedules
from .._models._dataset import Dataset
from .._models._network import Network
from .._support._arrays import Array
from .._tables import rescaled
from .._training._many import Job
from . import _scores
from ._calibration import calibrated
from ._members import Members
from ._pooling import Blend
from ._problem import Problem
from ._splits import Folds, Train

_FEW_ROWS, _FEW_FOR_AN_INPUT = 2000, 20
_PENALTIES = (0.02, 0.5, 4, 25, 150, 1000)  # as scikit-learn's alpha
_STEPS, _BATCH = 250, 256
_STEPS_IN_TIME = 2500  # over about a year, the seasons' inputs nearly repeat the date
_ODDS = (0, 0.4, 1, 2.5)  # of the linear model to the networks
_DOUBT = 0.5  # standard errors


def _candidates(problem: Problem, data: Dataset, folds: Folds, train: Train) -> list[Members]:
    """For each penalty, a model for every split, and last one for all the rows."""
    parts = [*(split.training for split in folds.splits), np.arange(len(problem.y))]
    inputs, output = problem.x.shape[1], "softmax" if problem.classes else "linear"
    net = Network([inputs, problem.outputs], output=output, seed=0).standardized(data)
    start = np.log(problem.constant().clip(1e-30)) if problem.classes else net.biases[0]
    net = rescaled(net, problem.x).replace(weights=[0 * net.weights[0]], biases=[start])
    steps = _STEPS if folds.latest is None or problem.classes else _STEPS_IN_TIME
    jobs = [
        Job(
            net,
            rows,
            iterations=steps,
            optimizer=optimizers.Adam(0.9, 0.99),
            learning_rate=(1.5 if problem.classes else 0.4) / max(4, inputs**0.5),
            weight_decay=penalty / len(rows),
            schedule=schedules.Cosine(steps, steps // 25),
            batch_size=len(rows) if len(rows) <= 2 * _BATCH else _BATCH,
            sampling="shuffle",
            record_every=steps,
            seed=0,
        )
        for penalty in _PENALTIES
        for rows in parts
    ]
    found = train(jobs, data)
    each = [found[first : first + len(parts)] for first in range(0, len(found), len(parts))]
    return [Members.of(own, problem, folds) for own in each]


def blended(deep: Blend, problem: Problem, data: Dataset, folds: Folds, train: Train) -> Blend:
    """With the largest share of a linear model that the held-out rows cannot tell from the best.

    It is tried on small tables, and in time, where it carries a trend on. An ensemble's members
    count alike, so it stands among them as often as its share asks.
    """
    (rows, inputs), networks, count = problem.x.shape, deep.members, len(deep.members)
    if rows > max(_FEW_ROWS, _FEW_FOR_AN_INPUT * inputs) and folds.latest is None:
        return deep
    judges = [folds.every] if folds.before is None else [folds.every, folds.before]
    y = np.concatenate([problem.y[held.rows] for held in judges])
    weights = np.concatenate([problem.weights(held.rows) / len(held) for held in judges])
    variances = _scores.variances(y, weights)

    def outputs(models: Members) -> Array:
        ahead = (held.outputs(models.networks, problem.x) for held in judges[1:])
        return np.concatenate([models.held_out, *ahead])

    def losses(found: Array) -> Array:
        return np.asarray(weights * _scores.row_losses(found, y, variances))

    linear = min(
        _candidates(problem, data, folds, train), key=lambda own: losses(outputs(own)).sum()
    )
    linear = calibrated(linear, problem)
    ours = np.sum([share * outputs(own) for share, own in deep.parts], axis=0)
    theirs = outputs(linear)
    if networks[0].output == "exp" and theirs.min() < 0:  # a count or an amount never is
        return deep
    repeats = {n / (n + count): n for n in (round(count * each) for each in _ODDS)}
    found = {share: losses((1 - share) * ours + share * theirs) for share in (*repeats, 1.0)}
    best = min(found.values(), key=np.sum)
    share = max(
        share
        for share, own in found.items()
        if (own - best).sum() <= _DOUBT * (own - best).std() * len(own) ** 0.5
    )
    whole = linear.networks[-1]
    members = [whole] if share == 1 else [*networks, *[whole] * repeats[share]]
    parts = [*(((1 - share) * part, own) for part, own in deep.parts), (share, linear)]
    return Blend(members, [part for part in parts if part[0]])
