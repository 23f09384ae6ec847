"""The optimizers, on one array at a time."""

import numpy as np

from .._support._arrays import Array
from ..optimizers import Adam, AdamW, Momentum, Optimizer


def initial_state(optimizer: Optimizer, array: Array) -> list[Array]:
    count = 2 if isinstance(optimizer, Adam) else isinstance(optimizer, Momentum)
    return [np.zeros_like(array) for _ in range(count)]


def direction(
    optimizer: Optimizer, gradient: Array, decay: Array | float, state: list[Array], step: int
) -> tuple[Array, list[Array]]:
    """What the array moves against, and its new state. `decay` is already times the array."""
    inside, outside = (0, decay) if isinstance(optimizer, AdamW) else (decay, 0)
    gradient = gradient + inside
    if isinstance(optimizer, Momentum):
        velocity = optimizer.momentum * state[0] + gradient
        ahead = gradient + optimizer.momentum * velocity if optimizer.nesterov else velocity
        return ahead, [velocity]
    if isinstance(optimizer, Adam):
        mean = optimizer.beta1 * state[0] + (1 - optimizer.beta1) * gradient
        square = optimizer.beta2 * state[1] + (1 - optimizer.beta2) * gradient * gradient
        root = np.sqrt(square / (1 - optimizer.beta2**step))
        ratio = mean / (1 - optimizer.beta1**step) / (root + optimizer.epsilon)
        return ratio + outside, [mean, square]
    return gradient, []
