"""An embedding's features and their derivatives, with a dense ramp for every bin."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from .._models._embedding import Embedding
from .._support._arrays import Array


class EmbeddingStage:
    """Its arguments z are standard inputs. `arrays` are its own rises and gains."""

    def __init__(
        self,
        embedding: Embedding,
        arrays: list[Array],
        standard_x: Callable[[Array], Array],
        xp: ModuleType,
    ) -> None:
        self.arrays, self._clip, self._xp = arrays, embedding.clip, xp
        self._columns, self._size = list(embedding.columns), embedding.size
        self._inputs = len(arrays[1]) - len(self._columns) * self._size
        rows = np.ones((embedding.bins + 1, self._inputs))
        for column, knots in zip(self._columns, embedding.knots, strict=True):
            rows[:, column] = np.pad(knots, (0, len(rows) - len(knots)), "edge")
        knots = standard_x(xp.asarray(rows))[:, self._columns].T
        self._low, self._high = knots[:, :-1], knots[:, 1:]
        self._widths = np.where(self._high > self._low, self._high - self._low, 1)
        used, bins = (
            np.array([[len(own) - 1] for own in embedding.knots]),
            np.arange(embedding.bins),
        )
        self._used = xp.asarray(bins < used)
        self._centres = xp.asarray(((used - bins) / (used + 1)).astype(knots.dtype))

    def _ramps(self, z: Array) -> Array:
        own = z[:, self._columns, None]
        ramps = np.where(own >= self._high, 1, np.clip((own - self._low) / self._widths, 0, 1))
        return (ramps - self._centres) * self._used  # type: ignore[no-any-return]

    def _clipped(self, z: Array) -> tuple[Any, Any, Any]:
        """The embedded inputs' own features, and their first and second derivatives."""
        own = z[:, self._columns]
        if self._clip is None:
            return own, 1, 0
        factor = 1 / np.hypot(1, own / self._clip)
        return own * factor, factor**3, -3 * own / self._clip**2 * factor**5

    def _joined(self, inputs: Array, own: Any, ramps: Array) -> Array:
        functions = np.einsum("rcb,cbs->rcs", ramps, self.arrays[0]).reshape(len(inputs), -1)
        features = np.concatenate([inputs, functions], axis=1)
        features[:, self._columns] = own
        return features

    def values(self, z: Array) -> Array:
        values: Array = self._joined(z, self._clipped(z)[0], self._ramps(z)) * self.arrays[1]
        return values

    def derivatives(self, z: Array) -> tuple[Array, Array, Array]:
        """The input that each value depends on, and its first and second derivative by that."""
        own, (_, first, second) = z[:, self._columns, None], self._clipped(z)
        slopes = ((own >= self._low) & (own < self._high)) / self._widths
        return (
            np.concatenate([np.arange(self._inputs), np.repeat(self._columns, self._size)]),
            self._joined(np.ones_like(z), first, slopes) * self.arrays[1],
            self._joined(np.zeros_like(z), second, 0 * slopes) * self.arrays[1],
        )

    def gradient(self, z: Array, errors: Array) -> tuple[Array, Array]:
        """From the values' errors, the derivative by the rises and by the gains."""
        ramps = self._ramps(z)
        functions = (errors * self.arrays[1])[:, self._inputs :].reshape(len(z), -1, self._size)
        features = self._joined(z, self._clipped(z)[0], ramps)
        return np.einsum("rcb,rcs->cbs", ramps, functions), (errors * features).sum(axis=0)
