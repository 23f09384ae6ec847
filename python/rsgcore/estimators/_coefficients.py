"""A network as `coefs_` and `intercepts_`, and back.

They have the keep rates and the scaling folded in, so that they give the predictions by
scikit-learn's formula.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._files._folding import folded_layers
from .._models._network import Network
from .._support import _arguments, _arrays
from .._support._arrays import Array


class Coefficients:
    """Tells whether a user has changed the arrays that an estimator shows."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def __reduce__(self) -> tuple[Any, ...]:
        return Coefficients, (self.network,)

    @functools.cached_property
    def _arrays(self) -> list[Array]:
        net = self.network
        if min(net.keep) == 1 and net.x_shift is None:
            weights, biases, _ = net._core.parameters()
        else:
            weights, biases = map(list, zip(*folded_layers(net), strict=True))
        dtype = net.dtype if net.x_shift is None else np.float64  # shifts need the digits
        return [part.T.astype(dtype, order="C") for part in weights + biases]

    def copies(self) -> tuple[list[Array], list[Array]]:
        arrays = [array.copy() for array in self._arrays]
        return arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]

    def network_for(self, coefs: Sequence[Any], intercepts: Sequence[Any]) -> Network:
        shown = [*coefs, *intercepts]
        if len(shown) == len(self._arrays) and all(map(_unchanged, shown, self._arrays)):
            return self.network
        shapes = [array.shape for array in self._arrays]
        if list(map(np.shape, shown)) != shapes:
            raise ValueError(f"coefs_ and intercepts_ must keep their shapes, {shapes}")
        with _arguments.blaming("coefs_ and intercepts_"):
            wide = [_arrays.reals("one", part).T.astype(np.float64) for part in shown]
            return _unfolded(self.network, wide[: len(coefs)], wide[len(coefs) :])


def _unchanged(shown: Any, own: Array) -> bool:
    """Rounding to float32 is no change: it would only cost the predictions their digits."""
    if getattr(shown, "dtype", None) == np.float32:
        with np.errstate(over="ignore"):
            own = own.astype(np.float32, copy=False)
    return np.array_equal(shown, own)


def _unfolded(net: Network, weights: list[Array], biases: list[Array]) -> Network:
    if net.x_shift is not None and net.x_scale is not None:
        biases[0] += (weights[0] * net.x_shift).sum(axis=1)
        weights[0] *= net.x_scale
    if net.y_shift is not None and net.y_scale is not None:
        weights[-1] /= net.y_scale[:, None]
        biases[-1] = (biases[-1] - net.y_shift) / net.y_scale
    weights = [matrix / keep for matrix, keep in zip(weights, net.keep, strict=True)]
    return net.replace(weights=weights, biases=biases, project=True)
