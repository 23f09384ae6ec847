"""The one rule that decides every claim.

A claim is one or more comparisons. Each is a ratio, for each seed, that exceeds 1 if the paper is
right, and is judged by Student's interval for the mean of its logarithm.
"""

import dataclasses
import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from .._support._arrays import Array

CONFIDENCE = 0.95
SMALL = 2.0  # an influence is "small" or "negligible", and two numbers "agree", within this factor
_TIE = 1 + 1e-9  # rounding must not decide between equal values
_TINY = 1e-12  # stands for a measurement of zero or less


def _central_mass(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) tan(angle)), by Abramowitz and Stegun's 26.7.3 and 26.7.4."""
    odd, total = freedom % 2, 0.0
    term = math.cos(angle) ** odd
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if odd else total


@functools.cache
def student_quantile(freedom: int) -> float:
    """The half-width of the interval, in standard errors."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_mass(middle, freedom) < CONFIDENCE else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


@dataclasses.dataclass(frozen=True)
class Comparison:
    name: str
    ratios: Array  # one for each seed, or a single one from a formula

    @property
    def interval(self) -> tuple[float, float, float]:
        """The lower end, the geometric mean and the upper end. NaN if any ratio is."""
        logs, reach = np.log(self.ratios), 0.0
        if (seeds := len(logs)) > 1:
            reach = student_quantile(seeds - 1) * logs.std(ddof=1) / math.sqrt(seeds)
        low, middle, high = np.exp(logs.mean() + np.array([-reach, 0, reach])).tolist()
        return low, middle, high


class Claim:
    def __init__(self, text: str, *comparisons: Comparison) -> None:
        self.text, self.comparisons = text, comparisons

    @property
    def verdict(self) -> str:
        intervals = [each.interval for each in self.comparisons]
        if any(high <= _TIE for _, _, high in intervals):
            return "not reproduced"
        return "reproduced" if all(low > _TIE for low, _, _ in intervals) else "unclear"


def floored(values: ArrayLike) -> Array:
    return np.asarray(np.maximum(values, _TINY), np.float64)


def exceeds(name: str, larger: ArrayLike, smaller: ArrayLike) -> Comparison:
    return Comparison(name, np.atleast_1d(floored(larger) / floored(smaller)))


def is_small(name: str, factor: ArrayLike) -> Comparison:
    return exceeds(f"{SMALL:g} / {name}", SMALL, factor)


def typical(values: Array) -> Array:
    """The geometric mean over all axes but the first, which is the seeds'."""
    return np.asarray(np.exp(np.log(floored(values)).reshape(len(values), -1).mean(axis=1)))


def influence(values: Array, axis: int) -> Array:
    """For each seed, the largest over the least along an axis: `typical` over the other axes."""
    return typical(floored(values).max(axis) / floored(values).min(axis))
