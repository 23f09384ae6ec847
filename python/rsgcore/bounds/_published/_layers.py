"""The constants that RSG sections 5 and 6 give a pretrained multi-layer network."""

import dataclasses
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from ..._support import _arguments
from ..._support._errors import AssumptionError
from . import _numbers
from ._single_layer import CURVATURE, variance

PerLayer = float | Sequence[float]
Boxes = float | Sequence[float | None]
Fractions = tuple[Fraction, ...]


@dataclasses.dataclass(frozen=True)
class Layers:
    """L + 1 widths, L rates, L - 1 boxes and alphas, and one keep rate or L."""

    widths: Fractions
    rates: Fractions
    boxes: Fractions
    alphas: Fractions
    keep: Fraction | Fractions

    @property
    def depth(self) -> int:
        return len(self.rates)

    @property
    def source(self) -> str:
        if isinstance(self.keep, tuple):
            return "RSG Theorem 15"
        if self.keep < 1:
            return "RSG Corollary 16"
        return "RSG Theorem 11" + (", eq. 23" if len(set(self.alphas)) > 1 else "")

    @property
    def least_keep(self) -> Fraction:
        return min(self.keep) if isinstance(self.keep, tuple) else self.keep

    def curvatures(self) -> list[Fraction]:
        """For each layer, the c of gamma - c gamma^2 in e^m_gamma."""
        hidden = zip(self.alphas, self.widths[2:], self.boxes, strict=True)
        return [*(alpha * above * box / 20 for alpha, above, box in hidden), CURVATURE]

    def margin(self) -> Fraction:
        """e^m_gamma, which is positive if every step is small enough."""
        return min(r - c * r**2 for r, c in zip(self.rates, self.curvatures(), strict=True))

    def dropout_factors(self) -> list[Fraction]:
        """What dropout multiplies each layer's noise by, in eq. 29 or eq. 31."""
        if isinstance(self.keep, tuple):
            ratio = max(self.keep) / self.least_keep
            return [ratio**2] * (self.depth - 1) + [ratio / self.least_keep]
        return [self.keep] * (self.depth - 2) + [Fraction(1), 1 / self.keep]

    def hidden_sizes(self) -> list[Fraction]:
        """alpha_l d_{l-1} d_l d_{l+1} under dropout: 1 / Phi_l in eq. 35."""
        factors = self.dropout_factors()
        return [
            factors[i] * alpha * math.prod(self.widths[i : i + 3])
            for i, alpha in enumerate(self.alphas)
        ]

    def noises(self) -> list[Fraction]:
        """Each layer's share of Theorem 17's Pi: alpha_l e_l or e_L, under dropout."""
        hidden = zip(self.hidden_sizes(), self.rates[:-1], self.boxes, strict=True)
        output = variance(*self.widths[-2:]) * self.rates[-1] ** 2 * self.dropout_factors()[-1]
        return [*(size * rate * box / 4 for size, rate, box in hidden), output]

    def terms(self, iterations: int, batch_size: int, gap: Fraction) -> dict[str, Fraction]:
        margin, (*hidden, output) = self.margin(), self.noises()
        return {
            "gap": gap / (margin * iterations * self.least_keep**2),
            "hidden_noise": sum(hidden) / (margin * batch_size),
            "output_noise": output / (margin * batch_size),
        }

    def check_steps(self) -> "Layers":
        for layer, (rate, c) in enumerate(zip(self.rates, self.curvatures(), strict=True), 1):
            formula = f"20 / (alpha * widths[{layer + 1}] * box)" if layer < self.depth else "16/13"
            _numbers.check_step(f"In layer {layer}, {self.source}", rate, 1 / c, formula)
        return self

    def check_shared_margin(self, source: str) -> "Layers":
        """Comparing networks term by term needs the output layer to set e^m_gamma (eq. 149)."""
        if (most := max(self.curvatures())) > CURVATURE:
            raise AssumptionError(
                f"{source} assumes that alpha * box * the next layer's width is at most 65/4 in "
                f"every hidden layer, not {_numbers.text(20 * most)}"
            )
        return self

    def hidden_width(self, source: str, least_depth: int) -> Fraction:
        if self.depth < least_depth or len(set(self.widths[1:-1])) > 1:
            raise AssumptionError(
                f"{source} assumes {least_depth - 1} or more hidden layers of one width, but "
                f"widths has {', '.join(map(_numbers.text, self.widths[1:-1]))}"
            )
        return self.widths[1]


def layers(
    widths: Sequence[float],
    *,
    box: Boxes,
    alpha: PerLayer,
    learning_rate: PerLayer = 1,
    keep: PerLayer = 1,
) -> Layers:
    sizes = _arguments.each("widths", widths, _numbers.positive)
    if (depth := len(sizes) - 1) < 2:
        raise AssumptionError(
            f"the theorem assumes a hidden layer, so 3 widths or more, not {len(sizes)}"
        )
    keeps = _arguments.spread("keep", keep, _numbers.probability, depth, "layer")
    boxes = _hidden_boxes(box, depth)
    return Layers(
        sizes,
        _arguments.spread("learning_rate", learning_rate, _numbers.positive, depth, "layer"),
        _arguments.spread("box", boxes, _numbers.box_limit, depth - 1, "hidden layer"),
        _arguments.spread("alpha", alpha, _numbers.positive, depth - 1, "hidden layer"),
        keeps if _arguments.is_list(keep) else keeps[0],
    )


def single(**values: object) -> None:
    """Refuse lists, for the results that take one value for all layers."""
    for name, value in values.items():
        if _arguments.is_list(value):
            raise AssumptionError(f"the theorem assumes one {name} for all layers, not a list")


def _hidden_boxes(box: Any, depth: int) -> object:
    """Also take a network's own `box`, whose last entry is the output layer's."""
    if not _arguments.is_list(box) or len(box) != depth:
        return box
    if _arguments.limit(f"box[{depth - 1}]", box[-1]) != math.inf:
        raise AssumptionError(f"the theorem assumes a free output layer, but its box is {box[-1]}")
    return list(box)[:-1]
