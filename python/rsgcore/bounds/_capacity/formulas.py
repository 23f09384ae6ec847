"""RM Theorems 1 to 5, from numbers. Products are sums of logarithms to base 10."""

import dataclasses
import math
from collections.abc import Sequence

from ..._support import _arguments
from ..._support._logarithms import log10_of, log10_sum
from .._bound import Bound

_ASSUMPTIONS = (
    "it counts the points that can be shattered with a score of at least 1",
    "hidden activations are Lipschitz and pass through the origin",
)
_GAP = "the proof treats hidden weights as independent of the labels"


@dataclasses.dataclass(frozen=True)
class Stack:
    """Fully connected layers. `norms` and `keep` have one entry more than `hidden_widths`."""

    hidden_widths: tuple[int, ...]
    norms: tuple[float, ...]
    keep: tuple[float, ...]
    lipschitz: float
    bias: bool = False

    def log10_count(self, log10_square: float) -> float:
        """Carry the squared radius of the inputs up through the layers (eqs. 17 and 22)."""
        constant = 0.0 if self.bias else -math.inf
        gains = [math.log10(h) + 2 * math.log10(self.lipschitz) for h in self.hidden_widths]
        for keep, norm, gain in zip(self.keep, self.norms, [*gains, 0.0], strict=True):
            inputs = log10_sum([log10_square + math.log10(keep), constant])
            log10_square = inputs + 2 * log10_of(norm) + gain
        return log10_square

    def bound(
        self, log10_radius: float, log10_noise: float, printed: bool, *notes: str, dropout: str
    ) -> Bound:
        noisy = log10_noise > -math.inf
        if printed:
            log10_square = log10_sum([2 * log10_radius, 2 * log10_noise])
        else:
            log10_square = 2 * log10_sum([log10_radius, log10_noise])
        theorems = []
        if min(self.keep) < 1:
            theorems.append(dropout)
            notes += ("each layer's input is scaled by its keep rate, as in predict",)
        if noisy:
            theorems.append("Theorem 5, as printed" if printed else "Theorem 5, with (R + c)^2")
            notes += ("the noise is fixed before the labels, or is the worst for them",)
        if self.hidden_widths:
            notes += (_GAP,)
        return Bound(
            log10_terms={"capacity": self.log10_count(log10_square)},
            source="RM " + " and ".join(theorems or ["Theorem 1"]),
            assumptions=(*_ASSUMPTIONS, *notes),
            status="published" if self.hidden_widths or (printed and noisy) else "proved",
        )


def _stack(
    hidden_widths: object, max_norms: object, lipschitz: object, keep: object, *, keep_inputs: bool
) -> Stack:
    widths = _arguments.each("hidden_widths", hidden_widths, _arguments.at_least_one)
    norms = _arguments.each("max_norms", max_norms, _arguments.not_negative)
    if len(norms) != len(widths) + 1:
        raise ValueError(
            f"max_norms needs {len(widths) + 1} entries, one for each hidden layer and the output, "
            f"but has {len(norms)}"
        )
    rates = _arguments.spread(
        "keep",
        1 if keep is None else keep,
        _arguments.probability,
        len(widths) + keep_inputs,
        "layer's input" if keep_inputs else "hidden layer",
    )
    rates = rates if keep_inputs else (1.0, *rates)
    return Stack(widths, norms, rates, _arguments.positive("lipschitz", lipschitz))


def radius_margin(
    radius: float,
    hidden_widths: Sequence[int],
    max_norms: Sequence[float],
    *,
    lipschitz: float = 1,
    keep: float | Sequence[float] | None = None,
    noise: float = 0,
    printed: bool = False,
) -> Bound:
    """How many points a network without biases can shatter at margin 1 (RM Theorems 1 to 3, 5).

    With no hidden layer this is the classical bound of a linear classifier, and is proved. With
    any, it is only published. `capacity` reads the numbers from a network.

    Parameters
    ----------
    radius : float
        R: the largest norm of an input.
    hidden_widths : list of P ints
    max_norms : list of P + 1 floats
        A_k: the largest norm of a unit's incoming weights, in each hidden layer and the output.
    lipschitz : float
        L_sigma, of an activation that passes through the origin. The sigmoid does not.
    keep : float or list of P + 1 floats, optional
        p_k: the keep rate of each layer's input, under dropout (eq. 5) or DropConnect (eq. 6).
    noise : float
        c: the largest norm of a change to an input (Theorem 5).
    printed : bool
        Use Theorem 5's ``R**2 + c**2``, which is too small, in place of ``(R + c)**2``.
    """
    return _stack(hidden_widths, max_norms, lipschitz, keep, keep_inputs=True).bound(
        log10_of(_arguments.not_negative("radius", radius)),
        log10_of(_arguments.not_negative("noise", noise)),
        _arguments.flag("printed", printed),
        "there are no biases",
        dropout="Theorems 2 and 3",
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Convolution:
    """The convolutions of a residual network's stem, or of one of its blocks.

    Attributes
    ----------
    max_norm : float
        A_r: the largest norm of a filter.
    filters, filter_size : int
        N_r filters of v_r by v_r.
    keep : float
        p_r: the keep rate inside each residual unit. A stem has none.
    """

    max_norm: float
    filters: int
    filter_size: int
    keep: float = 1.0

    def __post_init__(self) -> None:
        checks = (
            _arguments.not_negative,
            _arguments.at_least_one,
            _arguments.at_least_one,
            _arguments.probability,
        )
        for (name, value), check in zip(vars(self).items(), checks, strict=True):
            object.__setattr__(self, name, check(name, value))

    @property
    def _log10_gain(self) -> float:
        return log10_of(self.max_norm) + math.log10(self.filters * self.filter_size**2)


def _convolution(name: str, value: Convolution) -> Convolution:
    return _arguments.instance(name, value, Convolution, "an rsgcore.bounds.Convolution")


def resnet_radius_margin(
    radius: float,
    *,
    stem: Convolution,
    blocks: Sequence[Convolution],
    units_per_block: int,
    hidden_widths: Sequence[int],
    max_norms: Sequence[float],
    lipschitz: float = 1,
    keep: float | Sequence[float] | None = None,
) -> Bound:
    """RM Theorem 4 (eq. 7), for a residual network. A heuristic: it neglects skip connections.

    It soon outgrows a float, so read its `log10`.

    Parameters
    ----------
    stem : Convolution
        The one that reads the input.
    blocks : list of T Convolution
    units_per_block : int
        T-hat.
    radius, hidden_widths, max_norms, lipschitz
        As for `radius_margin`. The widths and norms are those of the fully connected top.
    keep : float or list of P floats, optional
        The keep rate of each fully connected hidden layer's values.
    """
    stack = _stack(hidden_widths, max_norms, lipschitz, keep, keep_inputs=False)
    units = _arguments.at_least_one("units_per_block", units_per_block)
    if _convolution("stem", stem).keep != 1:
        raise ValueError(f"stem has keep={stem.keep}, but eq. 7 has dropout only in the blocks")
    log10_square = 2 * log10_of(_arguments.not_negative("radius", radius)) + stem._log10_gain
    for block in _arguments.each("blocks", blocks, _convolution):
        unit = 3 * block._log10_gain + 4 * math.log10(stack.lipschitz) + math.log10(block.keep)
        log10_square += units * unit
    return Bound(
        log10_terms={"capacity": stack.log10_count(log10_square)},
        source="RM Theorem 4, a heuristic",
        assumptions=(*_ASSUMPTIONS, "there are no biases", _GAP, "skip connections are neglected"),
        status="published",
    )
