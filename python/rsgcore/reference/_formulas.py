"""Activations, outputs and losses."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from .._support._arrays import Array
from ..losses import Huber, Loss, Quantile

Function = Callable[[Array], Array]


def _sigmoid(z: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-z))
    return result


def _log_softmax(z: Array) -> Array:
    shifted = z - z.max(axis=1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result


# Each activation, and its slope as a function of its value.
ACTIVATIONS: dict[str, tuple[Function, Function]] = {
    "sigmoid": (_sigmoid, lambda h: h * (1 - h)),
    "tanh": (np.tanh, lambda h: 1 - h * h),
    "relu": (lambda z: np.maximum(z, 0), lambda h: h > 0),
    "leaky_relu": (
        lambda z: np.maximum(z, 0.01 * z),
        lambda h: np.where(h > 0, h.dtype.type(1), h.dtype.type(0.01)),
    ),
    "linear": (lambda z: z, np.ones_like),
}

# The outputs that act on each logit alone.
POINTWISE = ACTIVATIONS | {"exp": (np.exp, lambda p: p)}

# The slope's derivative by the value, where it is not zero.
BENDS: dict[str, Function] = {"sigmoid": lambda h: 1 - 2 * h, "tanh": lambda h: -2 * h}


def outputs(output: str, z: Array) -> Array:
    if output == "softmax":
        probabilities: Array = np.exp(_log_softmax(z))
        return probabilities
    return POINTWISE[output][0](z)


def _squared(output: str, z: Array, y: Array) -> tuple[Array, Array]:
    p = outputs(output, z)
    error = p - y
    if output == "softmax":
        slope = p * (error - (p * error).sum(axis=1, keepdims=True))
    else:
        slope = error * ACTIVATIONS[output][1](p)
    return (error * error).sum(axis=1), 2 * slope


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
