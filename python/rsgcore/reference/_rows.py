"""A data set's rows, as plain arrays."""

import numpy as np

from .._models._dataset import Dataset
from .._support._arrays import Array
from ._layers import Layers


class Rows:
    """The rows whose weight is not zero, on the layers' device. It does not keep `data` alive."""

    def __init__(self, data: Dataset, layers: Layers) -> None:
        xp, self._layers = layers.xp, layers
        self._x, self._y = xp.asarray(data._x), layers.upload(data._y)
        self.live = data._core.rows()
        self._numbers = xp.asarray(self.live)
        weight = (
            np.ones(len(self.live))
            if data._weight is None
            else data._weight[self.live].astype(np.float64)
        )
        weight /= weight.max()  # so that the mean cannot overflow
        self._shares = xp.asarray((weight / weight.mean()).astype(layers.dtype))

    def __len__(self) -> int:
        return len(self.live)

    def __getitem__(self, positions: Array | slice) -> tuple[Array, Array, Array]:
        """Their inputs, their targets, and their weights over the mean weight."""
        rows = self._numbers[positions]
        x = self._layers.standard_x(self._x[rows])
        if self._y is None:
            return x, x, self._shares[positions]
        y, outputs = self._y[rows], len(self._layers.biases[-1])
        if y.ndim == 1:
            y = y[:, None] if outputs == 1 else y[:, None] == self._layers.xp.arange(outputs)
        return x, self._layers.standard_y(y), self._shares[positions]
