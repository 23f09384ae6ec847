"""A data set's rows, as plain arrays."""

from typing import NamedTuple

import numpy as np

from .._models._dataset import Dataset
from .._support._arrays import Array
from ._layers import Layers


class Batch(NamedTuple):
    """In standard units. `shares` are the rows' weights over the mean weight."""

    x: Array
    y: Array
    shares: Array
    slopes: Array | None = None
    skips_missing: bool = False


class Rows:
    """The rows whose weight is not zero, on the layers' device. It does not keep `data` alive."""

    def __init__(self, data: Dataset, layers: Layers) -> None:
        xp, self._layers = layers.xp, layers
        self._x, self._y = xp.asarray(data._x), layers.upload(data._y)
        self._slopes, self._skips = layers.upload(data._jacobian), data._missing == "skip"
        if data._y is None and data._jacobian is not None:
            self._y, self._skips = xp.asarray(np.full(data._jacobian.shape[:2], np.nan)), True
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

    def __getitem__(self, positions: Array | slice) -> Batch:
        rows, layers, shares = self._numbers[positions], self._layers, self._shares[positions]
        x = layers.standard_x(given := self._x[rows])
        if self._y is None:
            return Batch(x, x, shares)
        y, outputs, slopes = self._y[rows], len(layers.biases[-1]), None
        if y.ndim == 1:
            y = y[:, None] if outputs == 1 else y[:, None] == layers.xp.arange(outputs)
        if self._slopes is not None:
            units = layers.x_scaling.slopes(given)[:, None] / layers.y_scaling.slopes(y)[:, :, None]
            slopes = (self._slopes[rows] * units).astype(layers.dtype)
        return Batch(x, layers.standard_y(y), shares, slopes, self._skips)
