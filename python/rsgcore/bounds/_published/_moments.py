"""The data's moments: RSG section 4.1."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from ..._support import _arrays
from ..._support._errors import AssumptionError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Moments:
    """Moments of the inputs, each averaged over the columns.

    Attributes
    ----------
    mu : float
        Of E x.
    tau : float
        Of (E x)^2, as the RSG paper defines tau.
    mean_square : float
        Of E x^2, which the paper's experiments report as tau. It is never the smaller of the two,
        so passing it as `tau` gives the larger bound.
    """

    mu: float
    tau: float
    mean_square: float


def data_moments(x: ArrayLike) -> Moments:
    """The `mu` and `tau` that `autoencoder` takes (RSG section 4.1).

    Parameters
    ----------
    x : array-like, shape (rows, inputs)
        With values in [0, 1].
    """
    rows = _arrays.on_host(_arrays.inputs(x))
    if not rows.size:
        raise ValueError(f"x has shape {rows.shape}, but needs at least one row and one column")
    if not 0 <= rows.min() <= rows.max() <= 1:
        finite = np.isfinite(rows)
        allowed = (rows >= 0) & (rows <= 1) if finite.all() else finite
        row, column = np.unravel_index(allowed.argmin(), rows.shape)
        found = f"x has {rows[row, column]} at row {row}, column {column}"
        if not finite[row, column]:
            raise ValueError(f"{found}: not a finite number")
        raise AssumptionError(f"the published bounds assume data in [0, 1], but {found}")
    means = rows.mean(axis=0, dtype=np.float64)
    squares = np.einsum("ij,ij->j", rows, rows, dtype=np.float64) / len(rows)
    return Moments(
        mu=float(means.mean()), tau=float((means**2).mean()), mean_square=float(squares.mean())
    )
