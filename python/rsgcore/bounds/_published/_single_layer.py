"""One sigmoid layer: RSG section 3."""

import math
from collections.abc import Sequence
from fractions import Fraction

from ..._support import _arguments
from ..._support._errors import AssumptionError
from ..._support._logarithms import from_log10
from .._bound import Bound
from . import _numbers
from ._budget import Budget, budget, target

CURVATURE = Fraction(13, 16)  # half the smoothness that eq. 60 gives a sigmoid layer

_SUMMED = 1000  # terms of a harmonic number; the formula for the rest is then good to 1e-14


def variance(inputs: Fraction, outputs: Fraction) -> Fraction:
    """e^s of Theorem 1."""
    return 13 * inputs * outputs / 256


def single_layer(
    widths: Sequence[float],
    *,
    iterations: int,
    batch_size: int,
    learning_rate: float,
    initial_gap: float,
    keep: float = 1,
    decay: float = 0,
    last_probability: float | None = None,
) -> Bound:
    """The published bound on one layer's expected squared gradient (RSG Theorem 1, eq. 9).

    Its constants are too small, and real runs can exceed it. `keep`, `decay` and
    `last_probability` each select a corollary, and none covers two of them.

    Parameters
    ----------
    widths : (inputs, outputs)
    iterations, batch_size : int
        N and B.
    learning_rate : float
        gamma: below 16/13, and at most 1 with a `decay`.
    initial_gap : float
        D_f, the first loss less the least. The first loss will do.
    keep : float
        zeta. Below 1 it selects Corollary 7 (eq. 16).
    decay : float
        rho. Above 0 it selects Corollary 3 (eq. 11): `schedules.Power(decay)`, with
        `stopping.StepWeighted()`.
    last_probability : float, optional
        P(R = N), for stopping probabilities that never fall: Corollary 4 (eq. 12). It is
        ``1 / last`` for `stopping.Tail(last)`.

    Returns
    -------
    Bound
        With the terms ``"gap"`` and ``"noise"``.
    """
    noise = _variance(widths) / _arguments.at_least_one("batch_size", batch_size)
    steps = _arguments.at_least_one("iterations", iterations)
    rate = _numbers.positive("learning_rate", learning_rate)
    gap = _numbers.not_negative("initial_gap", initial_gap)
    kept, power = _numbers.probability("keep", keep), _numbers.not_negative("decay", decay)
    tilt = _numbers.tilt(last_probability, steps)
    _one_variant(keep=kept < 1, decay=power > 0, last_probability=last_probability is not None)
    masks = "dropout of the inputs" if kept < 1 else "no dropout"

    if power:
        if rate > 1:
            raise AssumptionError(
                f"RSG Corollary 3 assumes a learning_rate of at most 1, not {learning_rate}"
            )
        scale = Fraction(16, 3) / _harmonic(steps, power)
        return _numbers.published(
            "RSG Corollary 3",
            {
                "gap": scale * gap / rate,
                "noise": scale * noise * rate * _harmonic(steps, 2 * power),
            },
            masks,
            "a step of learning_rate / k^decay, at most 1",
            "step-weighted stopping",
        )

    source, stopping = "RSG Corollary 7" if kept < 1 else "RSG Theorem 1", "uniform stopping"
    if last_probability is not None:
        source, stopping = "RSG Corollary 4", "stopping probabilities that never fall"
    _numbers.check_step(source, rate, 1 / CURVATURE, "16/13")
    scale = tilt / (1 - CURVATURE * rate)
    terms = {"gap": scale * gap / (steps * rate * kept), "noise": scale * noise * rate}
    return _numbers.published(source, terms, masks, "a constant step below 16/13", stopping)


def single_layer_step(
    widths: Sequence[float],
    *,
    iterations: int,
    batch_size: int,
    initial_gap: float,
    keep: float = 1,
    decay: float = 0,
) -> float:
    """The published optimal step of Theorem 1 and Corollaries 3, 4 and 7 (eqs. 74, 81, 85, 96).

    The arguments are `single_layer`'s. The step makes that bound's two terms equal, whatever
    `last_probability` is. For few iterations it can be larger than the bound allows.
    """
    noise = _variance(widths) / _arguments.at_least_one("batch_size", batch_size)
    steps = _arguments.at_least_one("iterations", iterations)
    kept, power = _numbers.probability("keep", keep), _numbers.not_negative("decay", decay)
    _one_variant(keep=kept < 1, decay=power > 0)
    squares = _harmonic(steps, 2 * power) if power else steps
    return _numbers.root(_numbers.positive("initial_gap", initial_gap) / (kept * noise * squares))


def single_layer_budget(
    widths: Sequence[float],
    *,
    batch_size: int,
    initial_gap: float,
    epsilon: float,
    delta: float,
    runs: int = 1,
    keep: float = 1,
    theta: float = 1,
    epochs: float = 1,
) -> Budget:
    """The published cost of an (epsilon, delta)-solution for one layer (RSG Theorem 6, eq. 15).

    It is for the step that `single_layer_step` gives at the budget's iterations.

    Parameters
    ----------
    widths, batch_size, initial_gap
        As in `single_layer`.
    epsilon, delta : float
        The squared gradient to reach, and the probability of failing to.
    runs : int
        T, the number of runs to take the best of.
    keep : float
        Below 1 it selects Corollary 7 (eq. 16), which is for uniform stopping.
    theta : float
        N P(R = N): 1 for uniform stopping, and ``N / last`` for `stopping.Tail(last)`.
    epochs : float
        C, the passes over the data, which turn B N into a sample size.
    """
    batch = Fraction(_arguments.at_least_one("batch_size", batch_size))
    noise, goal = _variance(widths) / batch, target(epsilon, delta, runs)
    gap = _numbers.positive("initial_gap", initial_gap)
    kept, tilt = _numbers.probability("keep", keep), _numbers.finite("theta", theta)
    if tilt < 1 - _numbers.ROUNDING:
        raise AssumptionError(
            "RSG Theorem 6 assumes stopping probabilities that never fall, so theta must be at "
            f"least 1, not {theta}"
        )
    _one_variant(keep=kept < 1, theta=tilt > 1 + _numbers.ROUNDING)
    needed = 4 * noise * gap / (kept * goal**2) * (13 * goal / (32 * noise) + tilt) ** 2
    return budget("RSG Corollary 7" if kept < 1 else "RSG Theorem 6", batch, needed, None, epochs)


def _variance(widths: Sequence[float]) -> Fraction:
    return variance(*_numbers.two_widths(widths, "(inputs, outputs)"))


def _one_variant(**given: bool) -> None:
    if len(names := [name for name, chosen in given.items() if chosen]) > 1:
        raise AssumptionError(
            f"no published theorem covers {' with '.join(names)}: each assumes at most one of "
            "dropout, a decaying step and stopping that favours the last iterations"
        )


def _harmonic(terms: int, exponent: Fraction) -> Fraction:
    """The sum of k^-exponent up to k = `terms`, with the Euler-Maclaurin formula for its tail."""
    power = _numbers.real(exponent)
    head = math.fsum(k**-power for k in range(1, min(terms, _SUMMED) + 1))
    first = _SUMMED**-power
    if terms <= _SUMMED or not first:
        return Fraction(head)
    span, rise = math.log(terms) - math.log(_SUMMED), 1 - power
    last = first * math.exp(-power * span)
    ends = (last - first) / 2 + power / 12 * (first / _SUMMED - last * (1 / terms))
    area = -math.expm1(-abs(rise) * span) / abs(rise) if rise else span
    whole, part = divmod(max(rise, 0) * span / math.log(10), 1)  # the growth may not fit a float
    integral = Fraction(_SUMMED * first * area * from_log10(part)) * Fraction(10) ** int(whole)
    return Fraction(head + ends) + integral
