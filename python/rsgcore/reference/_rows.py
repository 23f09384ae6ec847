"""A data set's rows, as plain arrays."""

import numpy as np

from .._arrays import Array
from .._dataset import Dataset
from ._layers import Layers


class Rows:
    """The rows whose weight is not zero."""

    def __init__(self, data: Dataset, layers: Layers) -> None:
        self._data, self._layers = data, layers
        self.live = data._core.rows()
        weight = (
            np.ones(len(self.live))
            if data._weight is None
            else data._weight[self.live].astype(np.float64)
        )
        weight /= weight.max()  # so that the mean cannot overflow
        self._shares = (weight / weight.mean()).astype(layers.dtype)

    def __len__(self) -> int:
        return len(self.live)

    def __getitem__(self, positions: Array | slice) -> tuple[Array, Array, Array]:
        """Their inputs, their targets, and their weights over the mean weight."""
        rows = self.live[positions]
        x = self._layers.standard_x(self._data._x[rows])
        if self._data._y is None:
            return x, x, self._shares[positions]
        y, outputs = self._data._y[rows], len(self._layers.biases[-1])
        if y.ndim == 1:
            y = y[:, None] if outputs == 1 else y[:, None] == np.arange(outputs)
        return x, self._layers.standard_y(y), self._shares[positions]
