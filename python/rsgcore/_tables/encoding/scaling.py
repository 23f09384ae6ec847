"""Keeping a wild cell or a rare value from setting a column's scale."""

import re
from typing import TypeVar

import numpy as np

from ..._models._model import Model
from ..._support._arrays import Array

M = TypeVar("M", bound=Model)

_FEWEST = 20  # values, to tell a wild one
_OUTER = 50  # at most one in so many is wild, at each end
_LEAP = 5  # from the next value, in spans of all those further in


def tame_range(values: Array) -> list[float] | None:
    """That of the other values, if some are wild. A long tail has no such leap in it."""
    if len(known := np.sort(values[~np.isnan(values)])) < _FEWEST:
        return None
    outer = max(1, len(known) // _OUTER)
    low, high = (part.astype(np.float64) / 16 for part in (known[outer::-1], known[-outer - 1 :]))
    if low[0] == high[0]:
        return None
    ends = []
    for tail, other in ((low, high[0]), (high, low[0])):
        leaps = np.abs(np.diff(tail)) > _LEAP * np.abs(tail[:-1] - other)
        ends.append(16 * float(tail[leaps.argmax() if leaps.any() else -1]))
    return None if ends == [known[0], known[-1]] else ends


def missing_code(values: Array) -> float | None:
    """Nines such as -999 that recur at one end, as far from the other values as a wild cell is."""
    for code in (float(np.nanmin(values)), float(np.nanmax(values))):
        if re.fullmatch(r"-?9{2,}\.(0|9+)", str(code)) and (coded := values == code).sum() > 1:
            rest = values[~coded & ~np.isnan(values)].astype(np.float64)
            if len(rest) >= _FEWEST and np.abs(rest - code).min() / _LEAP > np.ptp(rest) > 0:
                return code
    return None


def rescaled(net: M, x: Array, rows: Array | slice = slice(None)) -> M:
    """A network that was standardized on these rows, and not yet trained, with two changes.

    Indicators stay 0 and 1. A column that seldom leaves one value is scaled by its usual step
    from there, since its standard deviation would make each step huge.
    """
    shift, scale = np.array(net.x_shift), np.array(net.x_scale)
    for place, column in enumerate(x.T):
        values = column[rows]
        middle = np.partition(values, len(values) // 2)[len(values) // 2]
        steps = np.abs(values[values != middle].astype(np.float64) - middle)
        if len(steps) and ((values == 0) | (values == 1)).all():
            shift[place], scale[place] = 0, 1
        elif 0 < 4 * len(steps) < len(values):
            scale[place] = max(scale[place], np.median(steps))
    return net.replace(x_shift=shift, x_scale=scale)
