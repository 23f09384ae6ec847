"""Arrays and data sets that are made from a data set's rows."""

import numpy as np

from .. import _core
from .._support import _arrays
from ._autoencoder import Autoencoder
from ._dataset import Dataset


def counted_x(data: Dataset) -> _arrays.Array:
    """A copy on the host of the rows of x that count."""
    return np.asarray(_arrays.on_host(data._x)[data._core.rows()])


def without_targets(data: Dataset) -> Dataset:
    if data._y is None and data._jacobian is None:
        return data
    return Dataset(data._x, None, data._weight).subset(data._core.rows())


def encoded(encoder: Autoencoder, data: Dataset) -> Dataset:
    """On the CPU, so that the next layer's checkpoint finds the same rows from any device."""
    codes, rows = _core.encode_rows(encoder._core, data._core), data._core.rows()
    return Dataset(codes, None, None if data._weight is None else data._weight[rows])
