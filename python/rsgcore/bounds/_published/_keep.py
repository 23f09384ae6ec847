"""Choosing the keep rate: RSG section 6.2."""

import sys
from collections.abc import Sequence
from fractions import Fraction

from ..._support import _arguments
from . import _numbers
from ._layers import Boxes, PerLayer, layers, single


def best_keep(
    widths: Sequence[float],
    *,
    iterations: int,
    batch_size: int,
    learning_rate: PerLayer,
    initial_gap: float,
    box: Boxes,
    alpha: PerLayer,
) -> float:
    """The one keep rate at which `multi_layer`, with these arguments, is least (RSG eq. 31).

    It is the positive root of (sum of alpha_l e_l up to L - 2) z^3 - e_L z - 2 D_f B / N, or 1 if
    that is less. It minimises a published bound, not the test error.
    """
    net = layers(widths, learning_rate=learning_rate, box=box, alpha=alpha).check_steps()
    *lower, _, output = net.noises()
    gap = _numbers.not_negative("initial_gap", initial_gap)
    fit = (
        gap
        * _arguments.at_least_one("batch_size", batch_size)
        / _arguments.at_least_one("iterations", iterations)
    )
    rising = sum(lower)
    return _numbers.crossing(lambda z: rising * z**3 >= output * z + 2 * fit, sys.float_info.min, 1)


def balanced_keep(
    widths: Sequence[float],
    *,
    learning_rate: float,
    box: float,
    alpha: float,
    epochs: float | None = None,
) -> float:
    """The published optimal keep rate (RSG Corollary 18, eq. 33), which is at most 1.

    It makes two parts of a looser bound equal. `best_keep` minimises the bound itself.

    Parameters
    ----------
    widths : sequence of float
        With two or more hidden layers, all of one width.
    learning_rate, box, alpha : float
        As in `multi_layer`, and the same for every layer.
    epochs : float, optional
        1 / kappa, which stands for N / B in the proof. Without it the result is eq. 34, for wide
        layers and many epochs, which needs three hidden layers.
    """
    single(learning_rate=learning_rate, box=box, alpha=alpha)
    net = layers(widths, learning_rate=learning_rate, box=box, alpha=alpha).check_steps()
    rate = net.rates[0]
    if epochs is None:
        width = net.hidden_width("RSG eq. 34", 4)
        cube = rate / (5 * net.alphas[0] * net.boxes[0] * (net.depth - 3) * width)
    else:
        width, passes = net.hidden_width("RSG Corollary 18", 3), _numbers.positive("epochs", epochs)
        falling = net.widths[-1] + 13 * (width * rate) ** 2 * passes / 256
        cube = falling / (sum(net.noises()[:-1]) * passes)
    return _numbers.root(min(cube, Fraction(1)), 3)
