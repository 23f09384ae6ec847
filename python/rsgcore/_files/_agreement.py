"""Checking an imported network against the model that it came from."""

from collections.abc import Callable

import numpy as np

from .._support._arrays import Array
from .._support._errors import Overflow
from ._folding import Model

# Of the rows, in standard units. Large ones saturate, and small ones are linear.
_SIZES = 0.001, 0.1, 0.3, 1, 1, 3, 10, 100
_TOLERANCE = 1e-6  # of the largest output; both compute in float64


def check_agreement(name: str, net: Model, original: Callable[[Array], Array]) -> None:
    """`original` gives the outputs for a float64 array of one row."""
    wide, random = net.replace(dtype="float64"), np.random.default_rng(0)
    for size in _SIZES:
        row = size * random.normal(size=(1, net.widths[0]))
        if net.x_shift is not None:
            row = net.x_shift + net.x_scale * row
        try:
            ours = wide.predict(row)[0]
        except Overflow:
            continue
        theirs = original(row)
        reach = _TOLERANCE * np.abs(ours).max() + np.finfo(np.float32).tiny
        if theirs.shape != ours.shape or not (np.abs(theirs - ours) <= reach).all():
            raise ValueError(
                f"{name} computes something other than its layers do: for one row it gives "
                f"{theirs}, and they give {ours}"
            )
