"""Networks of one depth with the same published bound: RSG sections 5.3.1 and 6.3.1."""

import dataclasses
import math
import sys
from collections.abc import Sequence
from fractions import Fraction

from ..._support import _arguments
from ..._support._errors import AssumptionError
from ..._support._logarithms import shown
from .._bound import Bound
from . import _numbers
from ._layers import Boxes, Layers, PerLayer, layers, single


def _bound(name: str, value: Bound) -> Bound:
    return _arguments.instance(name, value, Bound, "a Bound")


def equivalent(bounds: Sequence[Bound], *, tolerance: float = 1e-9) -> bool:
    """Whether the networks with these `multi_layer` bounds are equivalent (RSG Definition 12).

    They are if the largest bound exceeds the smallest by at most `tolerance` of it. This says
    nothing of how well they predict.
    """
    logs = [bound.log10 for bound in _arguments.each("bounds", bounds, _bound)]
    if len(logs) < 2:
        raise ValueError(f"bounds needs two or more to compare, not {len(logs)}")
    ratio = 1 + _numbers.not_negative("tolerance", tolerance)
    return max(logs) <= min(logs) + _numbers.log10(ratio)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Family:
    """The goodness criteria of RSG eqs. 24 and 35, which equivalent networks share.

    Attributes
    ----------
    psi : tuple of float
        1 / (zeta alpha_l d_{l-1} d_l d_{l+1}) for l = 1 to L - 1, with no zeta in the last: Psi_l
        in eq. 24, and Phi_l in eq. 35. `design` takes all but the last, with `alpha`.
    phi_last : float
        Phi_L = zeta / (d_{L-1} d_L).
    phi_fit : float
        Phi_f = zeta^2 / d_L.
    """

    psi: tuple[float, ...]
    phi_last: float
    phi_fit: float


def equivalent_family(
    widths: Sequence[float], *, box: Boxes, alpha: PerLayer, keep: float = 1
) -> Family:
    """The family that a network belongs to (RSG Corollaries 13 and 19).

    Networks of one family have one `multi_layer` bound, if they share the boxes, the iterations,
    the batch size and one step for all layers, and each has its number of outputs for the initial
    gap. The arguments are that function's, with one `keep` for all layers.
    """
    single(keep=keep)
    net = layers(widths, box=box, alpha=alpha, keep=keep)
    kept, (last, outputs) = net.least_keep, net.widths[-2:]
    net.check_shared_margin("RSG Corollary 19" if kept < 1 else "RSG Corollary 13")
    return Family(
        psi=tuple(_numbers.real(1 / size) for size in net.hidden_sizes()),
        phi_last=_numbers.real(kept / (last * outputs)),
        phi_fit=_numbers.real(kept**2 / outputs),
    )


def equivalent_scaling(
    widths: Sequence[float], *, factor: float, box: Boxes, alpha: PerLayer
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Widen a network, and pretrain it further to stay in its family (RSG eq. 26, corrected).

    Parameters
    ----------
    widths, box, alpha
        As in `multi_layer`, with two hidden layers or more.
    factor : float
        phi, which multiplies every hidden width but the last.

    Returns
    -------
    widths, alpha : tuple of float
        The new network's. Each alpha is divided by `factor` once for each of d_{l-1}, d_l and
        d_{l+1} that grew. The widths are not rounded.
    """
    source, scale = "RSG eq. 26", _numbers.positive("factor", factor)
    net = layers(widths, box=box, alpha=alpha).check_shared_margin(source)
    if net.depth < 3:
        raise AssumptionError(f"{source} assumes two hidden layers or more, as it keeps the last")
    scales = [Fraction(1), *[scale] * (net.depth - 2), Fraction(1), Fraction(1)]
    scaled = dataclasses.replace(
        net,
        widths=tuple(width * by for width, by in zip(net.widths, scales, strict=True)),
        alphas=tuple(old / math.prod(scales[i : i + 3]) for i, old in enumerate(net.alphas)),
    ).check_shared_margin(f"For the scaled network, {source}")
    return tuple(map(_numbers.real, scaled.widths)), tuple(map(_numbers.real, scaled.alphas))


def equivalent_width(
    widths: Sequence[float],
    *,
    bound: Bound,
    iterations: int,
    batch_size: int,
    learning_rate: PerLayer,
    initial_gap: float,
    box: Boxes,
    alpha: PerLayer,
    keep: PerLayer = 1,
    layer: int | None = None,
) -> float:
    """The width of one hidden layer that makes two networks equivalent (RSG eq. 27, corrected).

    Parameters
    ----------
    widths, iterations, batch_size, learning_rate, initial_gap, box, alpha, keep
        Of the network to change, as in `multi_layer`.
    bound : Bound
        The other network's.
    layer : int, optional
        The place in `widths` to solve for, from 1 to L - 1. By default the last hidden layer.

    Returns
    -------
    float
        Not rounded. Any narrower layer has a smaller bound. It is a `ValueError` if even one unit
        is too many.
    """
    net = layers(widths, learning_rate=learning_rate, box=box, alpha=alpha, keep=keep)
    place = net.depth - 1 if layer is None else _arguments.count("layer", layer, net.depth - 1)
    goal = _bound("bound", bound).log10
    steps = _arguments.at_least_one("iterations", iterations)
    batch = _arguments.at_least_one("batch_size", batch_size)
    gap = _numbers.not_negative("initial_gap", initial_gap)

    def resized(width: Fraction) -> Layers:
        sizes = (*net.widths[:place], width, *net.widths[place + 1 :])
        return dataclasses.replace(net, widths=sizes)

    def log10_bound(other: Layers) -> float:
        if other.margin() <= 0:  # the bound grows without limit on the way here
            return math.inf
        return _numbers.log10(sum(other.terms(steps, batch, gap).values(), Fraction()))

    if (least := log10_bound(resized(Fraction(1)).check_steps())) > goal + _numbers.ROUNDING:
        raise ValueError(
            f"no width gives a bound of {shown(goal)}: "
            f"with one unit in layer {place} it is already {shown(least)}"
        )
    most = sys.float_info.max
    width = _numbers.crossing(lambda width: log10_bound(resized(width)) >= goal, 1, most)
    return width if width < most else math.inf
