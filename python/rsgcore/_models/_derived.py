"""Arrays and data sets that are made from a data set's rows."""

import numpy as np

from .._support import _arrays
from ._autoencoder import Autoencoder
from ._dataset import Dataset

_ENCODED_AT_ONCE = 4096


def counted_x(data: Dataset) -> _arrays.Array:
    """A copy on the host of the rows of x that count."""
    return np.asarray(_arrays.on_host(data._x)[data._core.rows()])


def without_targets(data: Dataset) -> Dataset:
    if data._y is None:
        return data
    return Dataset(data._x, None, data._weight).subset(data._core.rows())


def encoded(encoder: Autoencoder, data: Dataset) -> Dataset:
    """On the CPU, so that the next layer's checkpoint finds the same rows from any device."""
    x, rows = _arrays.on_host(data._x), data._core.rows()
    codes = np.empty((len(rows), encoder.hidden), encoder.dtype)
    for first in range(0, len(rows), _ENCODED_AT_ONCE):
        part = slice(first, first + _ENCODED_AT_ONCE)
        codes[part] = encoder.encode(x[rows[part]])
    return Dataset(codes, None, None if data._weight is None else data._weight[rows])
