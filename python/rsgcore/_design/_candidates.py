"""Designs that fit a budget of parameters."""

import bisect
import itertools
from collections.abc import Sequence

from .._support._errors import refusal
from ._design import Design
from ._procedure import design

_KEEPS = (1.0, 0.9, 0.7)
_SHAPES = ((1, 1), (1, 3), (4, 1))  # the budget's divisor; the first hidden width over the last


def candidates(inputs: int, outputs: int, depth: int, parameters: int) -> list[Design]:
    """Even and tapering designs that fill the budget, and even ones that fill a quarter of it."""
    least = _with_widths([inputs, *[1] * (depth - 1), outputs], 1.0).parameters
    if parameters < least:
        raise refusal("parameters", f"must be at least {least} at this depth, not {parameters}")
    shapes = (
        _largest(inputs, outputs, depth, parameters // divisor, taper) for divisor, taper in _SHAPES
    )
    distinct = dict.fromkeys(filter(None, shapes))
    designs = (_with_widths(widths, keep) for widths, keep in itertools.product(distinct, _KEEPS))
    return [each for each in designs if each.parameters <= parameters]  # singular depths move some


def _largest(
    inputs: int, outputs: int, depth: int, parameters: int, taper: float
) -> tuple[int, ...] | None:
    def with_last(width: int) -> Design:
        hidden = [width * taper ** (i / max(depth - 2, 1)) for i in reversed(range(depth - 1))]
        return _with_widths([inputs, *hidden, outputs], 1.0)

    lasts = range(1, parameters + 1)
    last = bisect.bisect_right(lasts, parameters, key=lambda width: with_last(width).parameters)
    return with_last(last).widths if last else None


def _with_widths(widths: Sequence[float], keep: float) -> Design:
    """By way of the criteria of eq. 35, so that `design` gives it again from them."""
    depth = len(widths) - 1
    return design(
        int(widths[0]),
        depth=depth,
        phi=[1 / (keep * widths[i] * widths[i + 1] * widths[i + 2]) for i in range(depth - 2)],
        phi_last=keep / (widths[-2] * widths[-1]),
        output_width=int(widths[-1]),
        keep=keep,
    )
