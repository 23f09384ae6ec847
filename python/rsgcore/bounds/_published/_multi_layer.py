"""Pretrained multi-layer networks, with and without dropout: RSG sections 5.1, 6 and 6.1."""

from collections.abc import Sequence

from ..._support import _arguments
from .._bound import Bound
from . import _numbers
from ._budget import Budget, budget, target
from ._layers import Boxes, PerLayer, layers, single


def multi_layer(
    widths: Sequence[float],
    *,
    iterations: int,
    batch_size: int,
    learning_rate: PerLayer,
    initial_gap: float,
    box: Boxes,
    alpha: PerLayer,
    keep: PerLayer = 1,
) -> Bound:
    """The published bound on the expected squared projected gradient (RSG Theorem 11, eq. 22).

    It is for uniform stopping. Its proof has gaps, so it is no guarantee.

    Parameters
    ----------
    widths : sequence of float
        d_0 to d_L, with L of 2 or more. They need not be whole.
    iterations, batch_size : int
        N and B.
    learning_rate : float, or L of them
        gamma_l: below 20 / (alpha_l d_{l+1} w_l) in hidden layers, and 16/13 in the last.
    initial_gap : float
        D_f, the loss after pretraining less the least. It is at most the number of outputs.
    box : float, or L - 1 of them
        w_l, of the hidden layers. A network's own `box`, which ends in None, will do.
    alpha : float, or L - 1 of them
        The squared projected gradient that each hidden layer was pretrained to (eq. 23).
    keep : float, or L of them
        zeta. One number below 1 selects Corollary 16 (eq. 31), and a list Theorem 15 (eq. 29).

    Returns
    -------
    Bound
        With the terms ``"gap"``, ``"hidden_noise"`` and ``"output_noise"``.
    """
    net = layers(widths, learning_rate=learning_rate, box=box, alpha=alpha, keep=keep)
    terms = net.check_steps().terms(
        _arguments.at_least_one("iterations", iterations),
        _arguments.at_least_one("batch_size", batch_size),
        _numbers.not_negative("initial_gap", initial_gap),
    )
    return _numbers.published(
        net.source,
        terms,
        "dropout of every layer's inputs" if net.least_keep < 1 else "no dropout",
        "hidden layers in a box, pretrained to a squared projected gradient of alpha",
        "constant steps below 20 / (alpha * box * next width), and 16/13 in the last layer",
        "uniform stopping",
    )


def multi_layer_step(
    widths: Sequence[float],
    *,
    iterations: int,
    batch_size: int,
    initial_gap: float,
    box: Boxes,
    alpha: PerLayer,
    keep: PerLayer = 1,
) -> float:
    """The one step for all layers at which `multi_layer`, with these arguments, is least.

    The paper prints none. The bound is (a + b g + c g^2) / (g - k g^2) in the step g, so this is
    the positive root of (b k + c) g^2 + 2 a k g - a. The theorem always allows it.
    """
    net = layers(widths, learning_rate=1, box=box, alpha=alpha, keep=keep)
    steps = _arguments.at_least_one("iterations", iterations)
    batch = _arguments.at_least_one("batch_size", batch_size)
    fit = _numbers.positive("initial_gap", initial_gap) * batch / (steps * net.least_keep**2)
    curvature, (*hidden, output) = max(net.curvatures()), net.noises()
    noise = (curvature * sum(hidden) + output) / fit
    return 1 / (_numbers.real(curvature) + _numbers.root(curvature**2 + noise))


def multi_layer_budget(
    widths: Sequence[float],
    *,
    learning_rate: PerLayer,
    box: Boxes,
    alpha: PerLayer,
    epsilon: float,
    delta: float,
    keep: float = 1,
    runs: int = 1,
    samples: int | None = None,
    epochs: float = 1,
) -> Budget:
    """The published cost of an (epsilon, delta)-solution (RSG Theorem 17, eq. 32).

    It is for uniform stopping, and takes the number of outputs for the initial gap.

    Parameters
    ----------
    widths, learning_rate, box, alpha
        As in `multi_layer`.
    keep : float
        zeta, the same for every layer.
    epsilon, delta, runs, epochs
        As in `single_layer_budget`.
    samples : int, optional
        S, the rows at hand. The iterations are then at least enough for `epochs` passes.
    """
    single(keep=keep)
    net = layers(widths, learning_rate=learning_rate, box=box, alpha=alpha, keep=keep)
    half = target(epsilon, delta, runs) / 2
    gap, hidden, output = net.check_steps().terms(1, 1, net.widths[-1]).values()
    return budget("RSG Theorem 17", (hidden + output) / half, gap / half, samples, epochs)
