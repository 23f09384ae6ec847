"""Tall networks against short ones: RSG sections 5.3.2 and 6.3.2."""

import dataclasses
from collections.abc import Sequence
from fractions import Fraction

from ..._support import _arguments
from . import _numbers
from ._layers import layers, single


def break_even_depth(
    widths: Sequence[float],
    *,
    shrink: float,
    learning_rate: float,
    box: float,
    alpha: float,
    keep: float = 1,
    printed: bool = False,
) -> float:
    """How deep a narrower network can be before its `multi_layer` bound passes this network's.

    Parameters
    ----------
    widths : sequence of float
        Of the short network, with two or more hidden layers, all of one width.
    shrink : float
        delta_st, above 0: the tall network's hidden width is the short one's over 1 + `shrink`.
    learning_rate, box, alpha, keep : float
        As in `multi_layer`, and the same for every layer of both networks.
    printed : bool
        Give RSG Corollary 14 (eq. 28), or with dropout Corollary 20 (eq. 37). They are smaller:
        up to them the tall network has the smaller bound, but also for a while beyond.

    Returns
    -------
    float
        The number of layers L at which the two bounds are equal, not rounded. It does not depend
        on the iterations, batch size or initial gap that the two share.
    """
    single(learning_rate=learning_rate, box=box, alpha=alpha, keep=keep)
    short = layers(widths, learning_rate=learning_rate, box=box, alpha=alpha, keep=keep)
    source = "RSG Corollary 20" if short.least_keep < 1 else "RSG Corollary 14"
    width, delta = short.hidden_width(source, 3), _numbers.positive("shrink", shrink)
    short.check_steps().check_shared_margin(source)

    def noises(hidden: Fraction) -> list[Fraction]:
        """Of the first, a middle, the last hidden and the output layer, at this hidden width."""
        return dataclasses.replace(
            short,
            widths=(short.widths[0], hidden, hidden, hidden, short.widths[-1]),
            rates=short.rates[:1] * 4,
            boxes=short.boxes[:1] * 3,
            alphas=short.alphas[:1] * 3,
        ).noises()

    if _arguments.flag("printed", printed):
        first, middle, last, output = noises(width)
        ends = delta * (1 + delta) ** 2 * (first + last + output) / middle
        return _numbers.real(short.depth + 3 * delta * (short.depth - 3) + ends)
    first, middle, last, output = noises(width / (1 + delta))
    return _numbers.real(3 + (sum(short.noises()) - first - last - output) / middle)
