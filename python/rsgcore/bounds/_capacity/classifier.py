"""A network seen as a classifier: its scores, and how fast they can move."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ... import _core
from ..._files._folding import plain_layers
from ..._models._dataset import Dataset
from ..._models._network import Network, checked_network
from ..._support import _arrays
from ..._support._arrays import Array
from ..._support._errors import AssumptionError


def lengths(rows: Array) -> Array:
    """Each row's norm, with no squares to overflow or vanish."""
    result: Array = np.hypot.reduce(rows, axis=1, initial=0.0, dtype=np.float64)
    return result


def can_classify(net: Network) -> bool:
    """Whether its outputs can be the probabilities or the scores of classes."""
    return net.output in ("sigmoid", "softmax") or net.loss == "hinge"


def against_zero(columns: Array) -> Array:
    """One output is two classes, of which the first always scores 0."""
    return np.hstack([np.zeros_like(columns), columns]) if columns.shape[1] == 1 else columns


def plain_network(net: Network) -> Network:
    if checked_network(net).log_x or net.log_y:
        raise AssumptionError("the bound assumes a network without log_x or log_y")
    if net.embedding:
        raise AssumptionError("the bound assumes a network without an embedding")
    return net


class Classifier:
    """Some rows' scores in float64, and each row's lead over every class.

    Attributes
    ----------
    leads : (rows, classes)
        The score of the row's own class less each class's. Infinity for the class itself.
    distances : (rows, classes)
        Between those two classes' keep-scaled output weights.
    """

    def __init__(self, net: Network, x: ArrayLike, y: ArrayLike | None) -> None:
        self._net = plain_network(net).replace(
            dtype="float64", output="linear", loss=None, box=None, max_norm=None
        )
        self._x = _arrays.on_host(_arrays.inputs(x, net._core))
        *self._hidden, top = (weights for weights, _ in plain_layers(net))
        if net.y_scale is not None:
            top = top * net.y_scale[:, None]
        scores = against_zero(self._net.predict(self._x))
        own = scores.argmax(axis=1) if y is None else self._classes(y)
        rows = np.arange(len(scores))
        self.leads: Array = scores[rows, own, None] - scores
        self.leads[rows, own] = np.inf
        self.distances = np.empty_like(scores)
        weights = against_zero(top.T).T
        for label in np.unique(own):
            self.distances[own == label] = lengths(weights - weights[label])

    def _classes(self, y: ArrayLike) -> Array:
        labels = _arrays.reals("y", y)
        hinged = self._net.replace(loss="hinge", y_shift=None, y_scale=None)
        data = Dataset(self._x, labels)  # it owns the copy of y that its core reads
        data._core.check_for(hinged._core.architecture)
        if self._net.widths[-1] == 1:
            return (labels.ravel() > 0).astype(np.int64)
        return labels.astype(np.int64) if labels.ndim == 1 else np.asarray(labels.argmax(axis=1))

    def margins(self) -> Array:
        """A class with the same weights never comes nearer, so it is infinitely far."""
        fixed = np.where(self.leads < 0, -np.inf, np.inf)
        with np.errstate(over="ignore"):
            ratios = np.divide(self.leads, self.distances, out=fixed, where=self.distances > 0)
        result: Array = ratios.min(axis=1)
        return result

    def log_stretch(self) -> float:
        """The natural logarithm of K, the most that the hidden layers can stretch a change of x."""
        slope = _core.activations[self._net.activation].steepest
        gains = [slope * float(np.linalg.norm(weights, 2)) for weights in self._hidden]
        return math.fsum(map(math.log, gains)) if all(gains) else -math.inf

    def jacobian_norms(self) -> Array:
        """For each row, the Frobenius norm of the last hidden layer's Jacobian."""
        net, x = self._net, self._x
        if not self._hidden:
            return np.full(len(x), math.sqrt(net.widths[0]))
        width = net.widths[-2]
        features = net.replace(
            widths=[*net.widths[:-1], width],
            keep=[*net.keep[:-1], 1],
            weights=[*net.weights[:-1], np.eye(width)],
            biases=[*net.biases[:-1], np.zeros(width)],
            y_shift=None,
            y_scale=None,
        )
        at_once = max(1, 2**20 // (width * net.widths[0]))
        parts = np.split(x, range(at_once, len(x), at_once))
        return np.concatenate([lengths(features.jacobian(p).reshape(len(p), -1)) for p in parts])
