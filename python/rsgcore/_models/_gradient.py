"""Derivatives by the weights."""

import dataclasses
import itertools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support._arrays import Array


@dataclasses.dataclass(frozen=True, eq=False)
class Gradient:
    """A derivative by each layer's weights and biases. Gradients add, and multiply by a number.

    Attributes
    ----------
    loss : float or None
        The mean loss that was differentiated. `backward` has none.
    weights, biases : tuple of arrays
    inputs : array of (rows, inputs), or None
        From `backward`, the derivative by x. A sum has it if both terms have one of the same shape.
    """

    loss: Any  # so that a caller of `gradient` need not rule None out
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    inputs: Any = None

    __array_ufunc__ = None  # so that a NumPy number leaves a product to us

    @property
    def layer_norm2(self) -> tuple[float, ...]:
        """Each layer's squared norm. An autoencoder's second is that of its visible biases."""
        layers = itertools.zip_longest(self.weights, self.biases, fillvalue=np.empty(0))
        return tuple(
            sum(float(np.square(part, dtype=np.float64).sum()) for part in layer)
            for layer in layers
        )

    @property
    def norm2(self) -> float:
        """The squared norm of the whole."""
        return sum(self.layer_norm2)

    def __add__(self, other: "Gradient | int") -> "Gradient":
        if not isinstance(other, Gradient):
            return self if isinstance(other, int) and other == 0 else NotImplemented  # for `sum`
        if [part.shape for part in self.weights] != [part.shape for part in other.weights]:
            raise ValueError("the gradients belong to networks of different shapes")
        return Gradient(
            _sum_if_alike(self.loss, other.loss),
            tuple(map(np.add, self.weights, other.weights)),
            tuple(map(np.add, self.biases, other.biases)),
            _sum_if_alike(self.inputs, other.inputs),
        )

    def __mul__(self, factor: float) -> "Gradient":
        if not isinstance(factor, numbers.Real):
            return NotImplemented

        def times(part: Any) -> Any:
            return None if part is None else float(factor) * part

        weights, biases = (tuple(map(times, parts)) for parts in (self.weights, self.biases))
        return Gradient(times(self.loss), weights, biases, times(self.inputs))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Gradient":
        return self * -1

    def __sub__(self, other: "Gradient") -> "Gradient":
        return self + -other

    def __truediv__(self, divisor: float) -> "Gradient":
        return self * (1 / divisor)


def _sum_if_alike(first: Any, second: Any) -> Any:
    if first is None or second is None or np.shape(first) != np.shape(second):
        return None
    return first + second


def gradient_from(
    loss: float | None, parameters: Sequence[Sequence[Array]], inputs: Array | None = None
) -> Gradient:
    """From the core's lists of weights and of biases."""
    return Gradient(loss, tuple(parameters[0]), tuple(parameters[1]), inputs)
