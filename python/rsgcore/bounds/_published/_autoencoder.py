"""The denoising autoencoder in a box: RSG section 4."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ..._support import _arguments
from ..._support._errors import AssumptionError
from .._bound import Bound
from . import _numbers
from ._budget import Budget, budget, target


class _Constants(NamedTuple):
    visible: Fraction
    variance: Fraction  # e^da, eq. 17
    smoothness: Fraction  # U_da, eq. 111

    def margin(self, source: str, rate: Fraction) -> Fraction:
        """e^da_gamma."""
        _numbers.check_step(source, rate, 2 / self.smoothness, "2 / smoothness")
        return 1 - self.smoothness * rate / 2


def _constants(
    widths: Sequence[float],
    keep: float,
    box: float,
    mu: float,
    tau: float,
    smoothness: float | None,
) -> _Constants:
    visible, hidden = _numbers.two_widths(widths, "(visible, hidden)")
    kept, limit = _numbers.probability("keep", keep), _numbers.box_limit("box", box)
    mean, square = _numbers.finite("mu", mu), _numbers.finite("tau", tau)
    if not (0 <= mean <= 1 and 0 <= square <= mean * (1 + _numbers.ROUNDING)):
        raise AssumptionError(
            "the theorem assumes data in [0, 1], for which 0 <= tau <= mu <= 1, "
            f"but mu is {mu} and tau is {tau}"
        )
    reach = kept * visible * limit
    spread = 1 + reach * mean / 4 + (5 * kept / 16 - kept**2 / 4) * reach**2 * square
    if smoothness is None:
        others = (hidden - 1) * (limit / 20 + 13 * limit**2 / 640)
        curvature = others + Fraction(16, 20) + 73 * limit / 480
    else:
        curvature = _numbers.positive("smoothness", smoothness)
    return _Constants(visible, visible * hidden / 16 * spread, curvature)


def autoencoder(
    widths: Sequence[float],
    *,
    iterations: int,
    batch_size: int,
    learning_rate: float,
    initial_gap: float,
    keep: float,
    box: float,
    mu: float,
    tau: float,
    last_probability: float | None = None,
    smoothness: float | None = None,
) -> Bound:
    """The published bound on the expected squared projected gradient (RSG Theorem 8, eq. 18).

    Parameters
    ----------
    widths : (visible, hidden)
    iterations, batch_size, initial_gap
        N, B and D_f, as in `single_layer`.
    learning_rate : float
        gamma, below 2 / `smoothness`.
    keep, box : float
        The denoising rate and w_m, as `Autoencoder` takes them.
    mu, tau : float
        From `data_moments`.
    last_probability : float, optional
        P(R = N), for stopping probabilities that never fall: Corollary 9 (eq. 19).
    smoothness : float, optional
        U_da. The default, eq. 111, can be far too small; `diagnostics.smoothness` measures it.
        The variance is still eq. 17, so the status stays ``"published"``.

    Returns
    -------
    Bound
        With the terms ``"gap"`` and ``"noise"``.
    """
    constants = _constants(widths, keep, box, mu, tau, smoothness)
    noise = constants.variance / _arguments.at_least_one("batch_size", batch_size)
    steps = _arguments.at_least_one("iterations", iterations)
    rate = _numbers.positive("learning_rate", learning_rate)
    gap = _numbers.not_negative("initial_gap", initial_gap)
    source, stopping = "RSG Theorem 8", "uniform stopping"
    if last_probability is not None:
        source, stopping = "RSG Corollary 9", "stopping probabilities that never fall"
    scale = _numbers.tilt(last_probability, steps) / constants.margin(source, rate)
    origin = "by eq. 111" if smoothness is None else "as given"
    return _numbers.published(
        source,
        {"gap": scale * gap / (steps * rate), "noise": noise * (1 + scale)},
        "tied weights in a box",
        f"a smoothness of {_numbers.text(constants.smoothness)}, {origin}",
        "a constant step below 2 / smoothness",
        stopping,
    )


def autoencoder_step(
    widths: Sequence[float],
    *,
    iterations: int,
    batch_size: int,
    initial_gap: float,
    keep: float,
    box: float,
    mu: float,
    tau: float,
    smoothness: float | None = None,
) -> float:
    """The published optimal step of Theorem 8 and Corollary 9 (eqs. 122 and 125).

    The arguments are `autoencoder`'s. The step nears that bound's minimiser from above as the
    iterations grow. For few iterations it can be larger than the bound allows.
    """
    constants = _constants(widths, keep, box, mu, tau, smoothness)
    noise = constants.variance / _arguments.at_least_one("batch_size", batch_size)
    steps = _arguments.at_least_one("iterations", iterations)
    gap = _numbers.positive("initial_gap", initial_gap)
    return _numbers.root(2 * gap / (constants.smoothness * noise * steps))


def autoencoder_budget(
    widths: Sequence[float],
    *,
    learning_rate: float,
    keep: float,
    box: float,
    mu: float,
    tau: float,
    epsilon: float,
    delta: float,
    runs: int = 1,
    samples: int | None = None,
    epochs: float = 1,
    smoothness: float | None = None,
) -> Budget:
    """The published cost of an (epsilon, delta)-solution (RSG Theorem 10, eq. 21).

    It is for uniform stopping, and takes the number of visible units for the initial gap.

    Parameters
    ----------
    widths, learning_rate, keep, box, mu, tau, smoothness
        As in `autoencoder`.
    epsilon, delta, runs, epochs
        As in `single_layer_budget`.
    samples : int, optional
        S, the rows at hand. The iterations are then at least enough for `epochs` passes.
    """
    source, goal = "RSG Theorem 10", target(epsilon, delta, runs)
    constants = _constants(widths, keep, box, mu, tau, smoothness)
    rate = _numbers.positive("learning_rate", learning_rate)
    margin = constants.margin(source, rate)
    batch = 2 * constants.variance / goal * (1 + 1 / margin)
    return budget(source, batch, 2 * constants.visible / (rate * margin * goal), samples, epochs)
