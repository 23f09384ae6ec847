"""The twins of the solver's steps and of its evidence, with a whole Jacobian by differences."""

import numpy as np
from numpy.typing import ArrayLike

from .._models._dataset import Dataset
from .._models._network import Network
from .._support._arrays import Array
from ..losses import Huber
from . import _formulas
from ._measures import _Objective
from ._tangents import _Tangents


class _Problem:
    """The mean loss of a flat vector, by way of its features: the logits, and any slopes."""

    def __init__(
        self, net: Network, x: ArrayLike | Dataset, y: ArrayLike | None, jacobian_weight: float
    ) -> None:
        self._net, self._objective = net, _Objective(net, x, y, 0)
        self.layers, self.batch = self._objective.layers, self._objective.rows[:]
        self.start = self._objective.centre
        sizes = [sum(array.size for array in arrays) for arrays in (net.weights, net.biases)]
        self.decays = np.repeat([1.0, 0.0], sizes)
        self._free = np.repeat([1.0, float(net.bias)], sizes)
        self._shares = self.batch.shares[:, None] / len(self.batch.x)
        slopes = self.batch.slopes
        self.slopes = np.empty((*self.batch.y.shape, 0)) if slopes is None else slopes
        self._slope_shares = jacobian_weight * self._shares[:, :, None] * ~np.isnan(self.slopes)

    def features(self, point: Array) -> Array:
        """Of shape (rows, outputs, 1 + inputs), or without slopes (rows, outputs, 1)."""
        self._objective.move_to(point)
        layers, x = self.layers, self.batch.x
        self._seen = layers.forward(x, [None] * len(layers.keep))
        found = [self._seen.logits]
        for axis in np.eye(x.shape[1])[: self.slopes.shape[2]]:
            chain = _Tangents(layers, self._seen, np.broadcast_to(axis, x.shape), len(layers.keep))
            found.append(_formulas.through_output(layers.output, found[0], chain.sums[-1]))
        return np.stack(found, axis=2)

    @np.errstate(over="ignore")
    def loss(self, point: Array) -> tuple[float, Array]:
        """With its derivative by the features."""
        errors, batch = np.nan_to_num(self.features(point)[:, :, 1:] - self.slopes), self.batch
        summed, by_logits = self.layers.score(
            self._seen, batch.y, batch.shares, batch.skips_missing
        )
        loss = summed / len(batch.x) + (self._slope_shares * errors**2).sum()
        return float(loss), np.dstack([by_logits, 2 * self._slope_shares * errors])

    def linearize(self, point: Array) -> tuple[Array, Array]:
        """The features' Jacobian, with the parameters along its first axis, and Gauss-Newton's."""
        moves = 1e-5 * np.diag(self._free)
        j = np.array([self.features(point + m) - self.features(point - m) for m in moves]) / 2e-5
        logits, output = self.features(point)[:, :, 0], self.layers.output
        values = np.array([_formulas.through_output(output, logits, t) for t in j[..., 0]])
        values *= np.sqrt(self._shares * self._curvature(_formulas.outputs(output, logits)))
        slopes = j[..., 1:] * np.sqrt(2 * self._slope_shares)
        rows = np.hstack([part.reshape(len(point), -1) for part in (values, slopes)])
        return j, rows @ rows.T

    def _curvature(self, p: Array) -> Array:
        """Of the loss by the outputs."""
        y, loss, output = self.batch.y, self._net.loss, self.layers.output
        if loss == "squared":
            curvature = np.full_like(p, 2)
        elif output == "linear":
            delta = loss.delta if isinstance(loss, Huber) else 1
            curvature = delta / np.maximum(abs(p - y), delta)
        elif output == "softmax":
            curvature = y.sum(axis=1, keepdims=True) / p
        else:
            curvature = 1 / (p * (1 - p) if output == "sigmoid" else p)
        return np.where(np.isnan(y), 0, curvature)

    def network(self, point: Array) -> Network:
        self._objective.move_to(point)
        return self._net.replace(weights=self.layers.matrices, biases=self.layers.biases)


def _corrected_step(
    problem: _Problem, point: Array, j: Array, gram: Array, decay: float, damping: float
) -> tuple[Array, float]:
    """The best point found, and its gain over the gain that was promised."""

    def at(move: Array) -> tuple[float, Array]:
        loss, errors = problem.loss(point + move)
        weights = problem.decays * (point + move)
        stray = np.tensordot(j, errors, 3) + decay * weights + damping * move
        return loss + decay / 2 * weights @ weights, stray

    factor = np.linalg.cholesky(gram + (decay + damping) * np.eye(len(point)))
    start, gradient = at(np.zeros_like(point))
    move = -np.linalg.solve(factor.T, np.linalg.solve(factor, gradient))
    promised = (damping * move - gradient) @ move / 2
    best, gained, moves, strays = point, 0.0, [], []
    for _ in range(9):
        value, stray = at(move)
        if start - value > gained:
            best, gained = point + move, start - value
        strays.append(np.linalg.solve(factor, stray))
        left = np.square(strays).sum(axis=1) / 2
        idle = len(left) - 1 - left.argmin()
        if start - value > 0.9 * promised or left[-1] < 0.03 * promised or idle == 3:
            break
        moves.append(move - np.linalg.solve(factor.T, strays[-1]))
        mix = np.linalg.lstsq(np.diff(strays, axis=0).T, strays[-1], rcond=None)[0]  # Anderson's
        move = moves[-1] - mix @ np.diff(moves, axis=0)
    return best, float(gained / promised)


def solve(
    net: Network,
    x: ArrayLike | Dataset,
    y: ArrayLike | None = None,
    *,
    iterations: int,
    weight_decay: float,
    jacobian_weight: float = 1.0,
) -> Network:
    """The network of `rsgcore.solve` at a given decay, where it takes all the rows at once."""
    problem = _Problem(net, x, y, jacobian_weight)
    point, damping = problem.start, 0.0
    for _ in range(iterations):
        j, gram = problem.linearize(point)
        damping = damping or 1e-3 * np.trace(gram)
        for misses in range(9):
            point, ratio = _corrected_step(problem, point, j, gram, weight_decay, damping)
            if ratio > 0:
                break
            damping *= 4 * 2**misses
        damping /= 3 if ratio > 0.8 else 1.5 if ratio > 0.5 else 1 if ratio > 0.25 else 0.5
    return problem.network(point)


def log_evidence(
    net: Network,
    x: ArrayLike | Dataset,
    y: ArrayLike | None = None,
    *,
    weight_decay: float,
    jacobian_weight: float = 1.0,
) -> float:
    """What an automatic decay makes greatest, under the squared loss of values."""
    problem = _Problem(net, x, y, jacobian_weight)
    point, batch = problem.start, problem.batch
    objective = problem.loss(point)[0] + weight_decay / 2 * problem.decays @ point**2
    observed = np.isfinite(batch.y).sum() + np.isfinite(problem.slopes).sum()
    dispersion = 2 * len(batch.x) * objective / observed
    occam = np.linalg.slogdet(np.eye(len(point)) + problem.linearize(point)[1] / weight_decay)[1]
    return float(-(observed * (1 + np.log(dispersion)) + occam) / 2)
