"""Intervals around predicted values, from the errors on held-out rows.

Small networks learn the size of the error at each row. The errors over that size give the quantiles
(Papadopoulos, Gammerman and Vovk, *Normalized nonconformity measures for regression conformal
prediction*). No row's size comes from a network that trained on it.
"""

import base64
import dataclasses
import functools
import math
import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core, optimizers, schedules
from .._models._dataset import Dataset
from .._models._ensemble import Ensemble
from .._models._network import Network
from .._support._arrays import Array
from .._tables import rescaled
from .._training._many import Job
from .._training._trainer import load
from ._pooling import Blend
from ._problem import Problem
from ._splits import Folds, Held, Train

_NORMAL = statistics.NormalDist()
_KNOTS, _MOST_ROWS = 81, 50_000
_LEAST_SIZE = 0.02  # of the mean error
_HIDDEN, _STEPS, _POINTS, _MOST_WATCHED = (24, 24), 600, 20, 2000
_LEAST_OF_SPREAD = 0.4  # half the mean deviation of a normal variable, which chance seldom reaches


def _knots(rows: int) -> Array:
    """Normal scores, out to that of the most extreme of so many rows."""
    return np.linspace(-1, 1, _KNOTS) * _NORMAL.inv_cdf(max(rows, 2) / (max(rows, 2) + 1))


def _quantiles(errors: Array, weights: Array) -> dict[str, Any]:
    levels, found = [_NORMAL.cdf(knot) for knot in _knots(len(errors))], []
    for own in errors.T:
        order = np.argsort(own, kind="stable")
        shares = weights[order] / weights.mean()
        places = (np.cumsum(shares) + (1 - shares) / 2) / (len(own) + 1)
        found.append(np.interp(levels, places, own[order]).tolist())
    return {"rows": len(errors), "values": found}


def _quantile(table: Mapping[str, Any], level: float) -> Array:
    """Beyond the rows' reach, the tails go on as a normal variable's do."""
    knots, score = _knots(table["rows"]), _NORMAL.inv_cdf(level)
    values = np.array(table["values"])
    beyond = math.copysign(max(0, abs(score) / knots[-1] - 1), score) * np.ptp(values, axis=1) / 2
    return np.asarray([np.interp(score, knots, own) for own in values] + beyond)


@dataclasses.dataclass(frozen=True)
class Intervals:
    sizes: Ensemble  # from the inputs and the prediction to the error, over `mean_error`
    mean_error: list[float]  # of one member, for each target
    gain: list[float]  # the ensemble's error over one member's
    quantiles: dict[str, Any]
    positive: list[bool]  # whether no target was below 0
    forecast: dict[str, Any] | None  # the quantiles on the latest rows, and where those apply

    def bounds(self, x: Array, mean: Array, spread: Array, level: float) -> tuple[Array, Array]:
        """Members that disagree by far more than the error that was expected widen the interval."""
        features = np.clip(np.hstack([x, mean]), self.sizes.x_lowest, self.sizes.x_highest)
        size = (self.sizes.predict(features) + _LEAST_SIZE) * self.mean_error
        size = np.maximum(size, _LEAST_OF_SPREAD * spread) * self.gain
        ends = []
        for tail in ((1 - level) / 2, (1 + level) / 2):
            factor = _quantile(self.quantiles, tail)
            if (forecast := self.forecast) is not None:
                later = (
                    True
                    if forecast["input"] is None
                    else x[:, [forecast["input"]]] > forecast["after"]
                )
                factor = np.where(later, _quantile(forecast, tail), factor)
            ends.append(
                np.maximum(mean + factor * size, np.where(self.positive & (mean >= 0), 0, -np.inf))
            )
        return ends[0], ends[1]

    def described(self) -> dict[str, Any]:
        return vars(self) | {"sizes": base64.b64encode(self.sizes.to_bytes()).decode()}

    @classmethod
    def of(cls, described: Mapping[str, Any]) -> "Intervals":
        return cls(**{**described, "sizes": load(base64.b64decode(described["sizes"]))})


def _size_networks(
    x: Array, errors: Array, weights: Array, folds: Folds, seed: int, train: Train
) -> list[Network]:
    """On the first rows. Each starts at a constant, and keeps it unless its fold shows better."""
    data, jobs = Dataset(x, errors, weights), []
    widths, steps = (
        [x.shape[1], *_HIDDEN, errors.shape[1]],
        round(_STEPS * max(1, len(x) / 5000) ** 0.5),
    )
    drawn = functools.partial(Network, widths, activation="silu", output="exp")
    start = rescaled(drawn(seed=seed).standardized(data), x)
    for member, split in enumerate(folds.splits[: folds.count]):
        first, second, last = drawn(seed=(own := _core.derived_seed(seed, member))).weights
        watched = split.validation[split.validation < len(x)][:_MOST_WATCHED]
        job = Job(
            start.replace(weights=[first * start.weights[0].any(axis=0), second, 0 * last]),
            split.training[split.training < len(x)],
            iterations=steps,
            optimizer=optimizers.AdamW(),
            learning_rate=0.01,
            weight_decay=0.1,
            schedule=schedules.Cosine(steps, steps // 20),
            batch_size=min(64, len(x)),
            validation=data.subset(watched),
            record_every=steps // _POINTS,
            patience=_POINTS // 4,
            seed=own,
        )
        jobs.append(job)
    return train(jobs, data)


def intervals(problem: Problem, folds: Folds, blend: Blend, seed: int, train: Train) -> Intervals:
    """The rows are in no order of the table's, so the first are a fair sample."""
    outputs = functools.partial(blend.outputs, x=problem.x)
    count = max(_MOST_ROWS, 1 + max(split.validation[0] for split in folds.splits[: folds.count]))
    every = folds.every.taking(slice(count))
    predicted, weights = blend.fair[:count], problem.weights(every.rows)
    errors = problem.y[:count] - predicted
    mean_error = np.average(np.abs(errors), axis=0, weights=weights)
    unit = np.where(mean_error > 0, mean_error, 1)
    features = np.hstack([problem.x[:count], predicted])
    networks = _size_networks(features, np.abs(errors) / unit, weights, folds, seed, train)

    def sizes(held: Held, predicted: Array) -> Array:
        own = Held(np.arange(len(held)), folds.every.members[held.rows])
        features = np.hstack([problem.x[held.rows], predicted])
        return np.asarray((own.outputs(networks, features) + _LEAST_SIZE) * unit)

    errors /= sizes(every, predicted)
    # A member's squared error is the ensemble's plus the members' variance (Krogh and Vedelsby).
    gain = np.ones(problem.outputs)
    if len(twice := folds.twice):
        first = outputs(folds.every.taking(twice.rows))
        apart = np.mean(np.abs(outputs(twice) - first) / sizes(twice, first), axis=0)
        share = np.minimum(1, (apart / np.abs(errors).mean(axis=0).clip(1e-300)) ** 2 / 2)
        gain = np.sqrt(1 - share * (1 - 1 / folds.count))

    forecast = None
    if folds.latest is not None and problem.time is not None:
        latest = folds.latest.taking(slice(_MOST_ROWS))
        late = (problem.y[latest.rows] - (ahead := outputs(latest))) / sizes(latest, ahead) / gain
        where = {"input": problem.time_input, "after": float(problem.time.max())}
        # Which way the last forecast drifted says nothing of the next.
        both = np.vstack([late, -late]), np.tile(problem.weights(latest.rows), 2)
        forecast = _quantiles(*both) | where
    return Intervals(
        Ensemble(networks),
        mean_error.tolist(),
        gain.tolist(),
        _quantiles(errors, weights),
        (problem.y.min(axis=0) >= 0).tolist(),
        forecast,
    )
