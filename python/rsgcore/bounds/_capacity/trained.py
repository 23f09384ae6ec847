"""The radius-margin bound, with its numbers read from a network and its data."""

import numpy as np
from numpy.typing import ArrayLike

from ... import _core
from ..._models._network import Network
from ..._support import _arguments, _arrays
from ..._support._errors import AssumptionError
from ..._support._logarithms import log10_of
from .._bound import Bound
from .classifier import against_zero, lengths, plain_network
from .formulas import Stack


def data_radius(net: Network, x: ArrayLike) -> float:
    rows = _arrays.on_host(_arrays.inputs(x, plain_network(net)._core))
    net._core.architecture.check_inputs(rows)
    if not len(rows):
        raise ValueError(f"x has shape {rows.shape}, but a radius needs at least one row")
    shift, scale = (0, 1) if net.x_shift is None else (net.x_shift, net.x_scale)
    parts = np.split(rows, range(4096, len(rows), 4096))
    return max(float(lengths((part - shift) / scale).max()) for part in parts)


def _norms(net: Network) -> tuple[float, ...]:
    *hidden, top = (
        np.column_stack(layer).astype(np.float64)
        for layer in zip(net.weights, net.biases, strict=True)
    )
    classes = against_zero(top.T).T
    widest = max(float(lengths(classes - row).max()) for row in classes)
    return (*(float(lengths(layer).max()) for layer in hidden), widest)


def capacity(net: Network, x: ArrayLike, *, noise: float = 0, printed: bool = False) -> Bound:
    """`radius_margin` for the networks whose weights are no larger than this one's, on these rows.

    A bias counts as a weight on a constant input, which is never dropped. With several outputs, the
    bound is for telling any two classes apart. It says something if it is below the number of rows.

    Parameters
    ----------
    noise : float
        In x's own units.
    printed : bool
        As for `radius_margin`.

    Raises
    ------
    AssumptionError
        For hidden units that are not zero at zero, such as sigmoids, or for standardized targets.
    """
    hidden = plain_network(net).widths[1:-1]
    activation = _core.activations[net.activation]
    if hidden and not activation.zero_at_zero:
        raise AssumptionError(
            "the radius-margin bound needs a hidden activation that passes through the origin, "
            f'not "{net.activation}"'
        )
    if net.y_scale is not None:
        raise AssumptionError(
            "the radius-margin bound needs a classifier, not a network with standardized targets"
        )
    log10_noise = log10_of(_arguments.not_negative("noise", noise))
    if net.x_scale is not None:
        log10_noise -= log10_of(net.x_scale.min())
    notes = ["the radius and the norms are no larger than those of these rows and weights"]
    if net.bias:
        notes.append("a bias is a weight on a constant input")
    if net.widths[-1] > 1:
        notes.append("it is for any one pair of classes")
    return Stack(hidden, _norms(net), net.keep, activation.steepest, net.bias).bound(
        log10_of(data_radius(net, x)),
        log10_noise,
        _arguments.flag("printed", printed),
        *notes,
        dropout="Theorem 3" if net.mask_per == "weight" else "Theorem 2",
    )
