"""Checking what a user passes to an estimator, without copying a float array."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .._models._dataset import Dataset
from .._models._model import M
from .._support._arrays import Array, refuse_hidden
from ._rows import Rows, Table

_FORMS: dict[str, Any] = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}


def table(owner: object, x: object, reset: bool = False) -> Table:
    refuse_hidden("X", x)
    return validate_data(owner, x, reset=reset, **_FORMS)


def labelled(owner: object, x: object, y: object, reset: bool, numeric: bool) -> tuple[Any, Any]:
    refuse_hidden("X", x)
    refuse_hidden("y", y)
    inputs, targets = validate_data(
        owner, x, y, reset=reset, multi_output=True, y_numeric=numeric, **_FORMS
    )
    if sparse.issparse(targets):
        targets = targets.toarray()
    return inputs, column_or_1d(targets, warn=True) if targets.shape[1:] == (1,) else targets


def weights(given: Any, rows: int) -> Array | None:
    if given is None:
        return None
    refuse_hidden("sample_weight", given)
    if isinstance(given, numbers.Real):
        given = np.full(rows, given)
    weight: Array = check_array(
        given, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weight.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {rows} rows")
    Dataset(np.zeros((rows, 1)), None, weight)  # for the core's rules on weights
    return weight


def standardized(net: M, rows: Rows, inputs: Rows) -> M:
    """For the targets of `rows` if they are values, and the inputs of `inputs`."""
    if inputs is rows and rows.in_place:
        return net.standardized(rows.dataset)
    count = min(2, len(inputs.counted()))  # one row shows no column to be constant
    x, y = _two_rows_like(inputs)[:count], None
    if rows.y is not None and net.output == "linear":
        y = _two_rows_like(Rows(rows.y, None, rows.weight))[:count]
    return net.standardized(x, y)


def _two_rows_like(rows: Rows) -> Array:
    """They have the mean and the spread of each column. A constant is exact in both."""
    rows = rows.counted()
    origin = rows.inputs(np.arange(1)).astype(np.float64)
    mean = origin + rows.mean(lambda x: x - origin)
    spread = np.sqrt(rows.mean(lambda x: np.square(x - mean)))
    return np.vstack([mean - spread, mean + spread])
