"""Activations, outputs and losses."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._support._arrays import Array
from ..losses import Huber, Loss, Quantile


class Activation(NamedTuple):
    """The value h from the sum z, and its first and second derivatives by z, from z and h."""

    value: Callable[[Array], Array]
    slope: Callable[[Array, Array], Array]
    second_derivative: Callable[[Array, Array], Any] = lambda z, h: 0


def _sigmoid(z: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-z))
    return result


def _log_softmax(z: Array) -> Array:
    shifted = z - z.max(axis=1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result


def _normal_density(z: Array) -> Array:
    result: Array = np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return result


def _normal_cdf(z: Array) -> Array:
    """NumPy has no erf. This is the midpoint rule on an integral for the tail beyond |z|.

    The last term is for the integrand's pole (Hunter and Regan, 1972). The error is below 1e-17.
    """
    x, nodes = np.minimum(abs(z) / math.sqrt(2), 30), [(k + 0.5) / 2 for k in range(13)]
    total = sum(math.exp(-node * node) / (node * node + x * x) for node in nodes)
    pole = (x < 2 * math.pi) * _sigmoid(-4 * math.pi * np.minimum(x, 2 * math.pi))
    tail = x * np.exp(-x * x) * total / (2 * math.pi) + pole
    result: Array = np.where(z < 0, tail, 1 - tail)
    return result


ACTIVATIONS = {
    "sigmoid": Activation(
        _sigmoid, lambda z, h: h * (1 - h), lambda z, h: h * (1 - h) * (1 - 2 * h)
    ),
    "tanh": Activation(np.tanh, lambda z, h: 1 - h * h, lambda z, h: -2 * h * (1 - h * h)),
    "relu": Activation(lambda z: np.maximum(z, 0), lambda z, h: h > 0),
    "leaky_relu": Activation(
        lambda z: np.maximum(z, 0.01 * z),
        lambda z, h: np.where(h > 0, h.dtype.type(1), h.dtype.type(0.01)),
    ),
    "linear": Activation(lambda z: z, lambda z, h: np.ones_like(z)),
    "silu": Activation(
        lambda z: z * _sigmoid(z),
        lambda z, h: _sigmoid(z) + h * _sigmoid(-z),
        lambda z, h: _sigmoid(-z) * (2 * _sigmoid(z) - h * np.tanh(z / 2)),
    ),
    "gelu": Activation(
        lambda z: z * _normal_cdf(z),
        lambda z, h: _normal_cdf(z) + z * _normal_density(z),
        lambda z, h: 2 * _normal_density(z) - z * (z * _normal_density(z)),
    ),
    "softplus": Activation(
        lambda z: np.logaddexp(0, z),
        lambda z, h: _sigmoid(z),
        lambda z, h: _sigmoid(z) * _sigmoid(-z),
    ),
    "elu": Activation(
        lambda z: np.maximum(z, 0) + np.expm1(np.minimum(z, 0)),
        lambda z, h: np.exp(np.minimum(z, 0)),
        lambda z, h: (z <= 0) * np.exp(np.minimum(z, 0)),
    ),
}

# The outputs that act on each logit alone.
POINTWISE = ACTIVATIONS | {"exp": Activation(np.exp, lambda z, p: p, lambda z, p: p)}


def outputs(output: str, z: Array) -> Array:
    if output == "softmax":
        probabilities: Array = np.exp(_log_softmax(z))
        return probabilities
    return POINTWISE[output].value(z)


def through_output(output: str, z: Array, t: Array) -> Array:
    """Each row of t times the outputs' derivative by the logits, which is symmetric."""
    p = outputs(output, z)
    if output == "softmax":
        moved: Array = p * (t - (p * t).sum(axis=1, keepdims=True))
        return moved
    return t * POINTWISE[output].slope(z, p)


def output_curvature(output: str, z: Array, u: Array, t: Array) -> Array:
    """The derivative of u . through_output(t) by the logits."""
    p = outputs(output, z)
    if output == "softmax":
        centred_u, centred_t = (each - (p * each).sum(axis=1, keepdims=True) for each in (u, t))
        return through_output(output, z, centred_u * centred_t)
    curvature: Array = u * t * POINTWISE[output].second_derivative(z, p)
    return curvature


def _squared(output: str, z: Array, y: Array) -> tuple[Array, Array]:
    error = outputs(output, z) - y
    return (error * error).sum(axis=1), 2 * through_output(output, z, error)


def _log(output: str, z: Array, y: Array) -> tuple[Array, Array]:
    if output == "softmax":
        log_p = _log_softmax(z)
        return -(y * log_p).sum(axis=1), np.exp(log_p) * y.sum(axis=1, keepdims=True) - y
    return (np.logaddexp(0, z) - y * z).sum(axis=1), _sigmoid(z) - y


def _hinge(output: str, z: Array, y: Array) -> tuple[Array, Array]:
    # Both forms are max(0, 1 + direction . z).
    direction: Array
    if z.shape[1] == 1:
        direction = np.where(y > 0, -1, 1).astype(z.dtype)
    else:
        direction = -(y > 0).astype(z.dtype)
        direction[np.arange(len(z), like=z), np.where(y > 0, -np.inf, z).argmax(axis=1)] = 1
    gap = 1 + (direction * z).sum(axis=1)
    return np.maximum(gap, 0), direction * (gap > 0)[:, None]


def _poisson(output: str, z: Array, y: Array) -> tuple[Array, Array]:
    error = np.exp(z) - y
    return (y * (np.log(np.where(y > 0, y, 1)) - z) + error).sum(axis=1), error


def _absolute(output: str, z: Array, y: Array) -> tuple[Array, Array]:
    return np.abs(z - y).sum(axis=1), np.sign(z - y)


def _huber(output: str, z: Array, y: Array, delta: float = 1.0) -> tuple[Array, Array]:
    size = np.abs(z - y)
    inside = np.minimum(size, delta)
    return (inside * (size - inside / 2)).sum(axis=1), np.sign(z - y) * inside


def _quantile(
    output: str, z: Array, y: Array, levels: float | Sequence[float]
) -> tuple[Array, Array]:
    level = np.asarray(levels, z.dtype, like=z)
    slope = (z > y) * (1 - level) - (z < y) * level
    return (slope * (z - y)).sum(axis=1), slope


# From the output's name, the logits and the targets: each row's loss, and its slope by the logits.
LossFunction = Callable[[str, Array, Array], tuple[Array, Array]]

_LOSSES: dict[object, LossFunction] = {
    "squared": _squared,
    "log": _log,
    "hinge": _hinge,
    "poisson": _poisson,
    "absolute": _absolute,
    "huber": _huber,
}


def loss_function(loss: Loss | str) -> LossFunction:
    if isinstance(loss, Huber):
        return functools.partial(_huber, delta=loss.delta)
    if isinstance(loss, Quantile):
        return functools.partial(_quantile, levels=loss.levels)
    return _LOSSES[loss]
