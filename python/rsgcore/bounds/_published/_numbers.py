"""Checked arguments as fractions, and the ways back to floats.

The published formulas are nearly all rational. In fractions they read as printed and cannot
overflow, and a count is rounded up only if it really is above a whole number.
"""

import math
import sys
from collections.abc import Callable, Mapping
from fractions import Fraction

from ..._support import _arguments
from ..._support._errors import AssumptionError
from ..._support._logarithms import from_log10, shown
from .._bound import Bound

ROUNDING = Fraction(1, 10**9)  # what a limit forgives in an argument that was computed in floats


def exact(number: float) -> Fraction:
    """The shortest decimal that gives this float, so that 0.1 is a tenth."""
    return Fraction(repr(number))


def finite(name: str, value: object) -> Fraction:
    return exact(_arguments.finite(name, value))


def positive(name: str, value: object) -> Fraction:
    return exact(_arguments.positive(name, value))


def not_negative(name: str, value: object) -> Fraction:
    return exact(_arguments.not_negative(name, value))


def probability(name: str, value: object) -> Fraction:
    return exact(_arguments.probability(name, value))


def box_limit(name: str, value: object) -> Fraction:
    if _arguments.limit(name, value) == math.inf:
        raise AssumptionError(f"the theorem assumes weights in a box, but {name} is {value}")
    return positive(name, value)


def two_widths(widths: object, meaning: str) -> tuple[Fraction, Fraction]:
    sizes = _arguments.each("widths", widths, positive)
    if len(sizes) != 2:
        raise AssumptionError(
            f"the theorem assumes one layer, with widths {meaning}, not {len(sizes)} widths"
        )
    return sizes[0], sizes[1]


def tilt(last_probability: object, iterations: int) -> Fraction:
    """N P(R = N), the paper's theta: 1 if R is uniform."""
    if last_probability is None:
        return Fraction(1)
    ratio = probability("last_probability", last_probability) * iterations
    if ratio < 1 - ROUNDING:
        raise AssumptionError(
            "the theorem assumes stopping probabilities that never fall, so last_probability "
            f"must be at least 1 / iterations, not {last_probability}"
        )
    return ratio


def check_step(source: str, rate: Fraction, limit: Fraction, formula: str) -> None:
    if rate >= limit:
        raise AssumptionError(
            f"{source} assumes a learning_rate below {formula} = {text(limit)}, not {text(rate)}"
        )


def log10(value: Fraction) -> float:
    if not value:
        return -math.inf
    if sys.float_info.min < value < sys.float_info.max:
        return math.log10(value)
    return math.log10(value.numerator) - math.log10(value.denominator)


def real(value: Fraction) -> float:
    return float(value) if value < sys.float_info.max else math.inf


def root(value: Fraction, degree: int = 2) -> float:
    return from_log10(log10(value) / degree)


def text(value: Fraction) -> str:
    return shown(log10(value))


def crossing(reached: Callable[[Fraction], bool], low: float, high: float) -> float:
    """Where `reached` turns true between two positive numbers, or `high` if it never does."""
    while low < (middle := math.sqrt(low) * math.sqrt(high)) < high:
        low, high = (low, middle) if reached(Fraction(middle)) else (middle, high)
    return high


def published(source: str, terms: Mapping[str, Fraction], *assumptions: str) -> Bound:
    return Bound(
        log10_terms={name: log10(term) for name, term in terms.items()},
        source=source,
        assumptions=(
            "sigmoid units and the squared loss",
            "inputs and targets in [0, 1]",
            "plain SGD on rows drawn with replacement",
            *assumptions,
        ),
        status="published",
    )
