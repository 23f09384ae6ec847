"""Numbers of any size, as their logarithms to base 10."""

import math
from collections.abc import Iterable


def log10_of(value: float) -> float:
    return math.log10(value) if value else -math.inf


def from_log10(log10: float) -> float:
    try:
        return math.pow(10, log10)
    except OverflowError:
        return math.inf


def log10_sum(logarithms: Iterable[float]) -> float:
    parts = list(logarithms)
    if math.isinf(top := max(parts)):
        return top
    return top + math.log10(math.fsum(10.0 ** (part - top) for part in parts))


def shown(log10: float) -> str:
    """Four digits of a number of any size."""
    if abs(log10) < 300 or math.isinf(log10):
        return f"{from_log10(log10):.4g}"
    return f"10^{log10:.6g}"
