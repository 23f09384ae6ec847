"""Telling a fit that blew up from one that recovered.

A loss can reach 1e40 without overflowing, kill every unit, and then sink back to that of the mean.
So a fit has diverged if its loss rose far above where it began, and it is left with a network that
does no better than a constant.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy import special

from .._models._model import Model
from .._support._arrays import Array
from ._calls import diverged
from ._descent import Descent
from ._rows import Rows, values_after

Score = Callable[[Rows, Callable[[Array], Array]], float]

# The factor by which the loss may rise. Until it meets its stopping rule, a fit may yet recover.
_RISE_IF_STOPPED, _RISE_IF_UNFINISHED = 10, 1e6

_FIRST_LOOK = 256  # rows, which spare a sound fit a pass over all of them
_SAMPLE_VALUES = 2**20  # on which a network is compared with a constant
_MARGIN = 0.99  # a network beats a constant if its loss or its error rate is below this share


def check(
    descent: Descent[Model],
    rows: Rows,
    score: Score,
    *,
    best: Model | None,
    first: float,
    peak: float,
    stopped: bool,
) -> None:
    """Raises `Diverged`, or returns.

    `best` is the network that early stopping keeps, if any. `first` is the loss of the first epoch
    ever, and `peak` the highest of this call's.
    """
    rise = _RISE_IF_STOPPED if stopped else _RISE_IF_UNFINISHED
    if max(peak, descent.loss(rows, _FIRST_LOOK)) <= rise:
        return
    start, peak = descent.loss_of(descent.start, rows), max(peak, descent.loss(rows))
    # A warm start can be so near 0 that any step is a great rise. New rows can be harder than
    # the first were, and their loss is high before this call has made a step.
    if peak <= max(rise, rise * min(start, first), 2 * start):
        return
    if not _beats_a_constant(descent, best or descent.trainer.network, rows.counted(), score):
        cause = f"diverged. The loss rose from {start:.3g} to {peak:.3g}, and did not recover"
        raise diverged(cause, descent.trainer.updates)


def _beats_a_constant(descent: Descent[Model], net: Model, rows: Rows, score: Score) -> bool:
    """Under every loss here, the mean target is the best constant."""
    rows = rows.subset(np.arange(0, len(rows), 1 + len(rows) * rows.width // _SAMPLE_VALUES))
    y, scale = rows.y, net.y_scale
    if y is None:
        y, scale = rows.inputs(np.arange(len(rows))), net.x_scale
    elif y.ndim == 1:  # class numbers; for two classes, the one output is the second's
        outputs = len(net.biases[-1])
        y = y[:, None] == (np.arange(outputs) if outputs > 1 else 1)
    y = y.astype(np.float64)
    mean = np.average(y, axis=0, weights=rows.weight)
    if net.loss == "squared":
        losses = np.square((y - mean) / (1 if scale is None else scale)) / 2
    else:
        losses = special.kl_div(y, mean)
        if net.output == "sigmoid":
            losses += special.kl_div(1 - y, 1 - mean)
    if descent.loss_of(net, rows) < _MARGIN * np.average(losses.sum(axis=1), weights=rows.weight):
        return True
    if net.loss != "log":
        return False
    # A classifier can be far too sure of itself, and still be right.
    own = score(rows, functools.partial(values_after, net, len(net.biases), descent.threads))
    return 1 - own < _MARGIN * (1 - score(rows, lambda x: np.tile(mean, (len(x), 1))))
