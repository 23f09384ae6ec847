"""The published bounds' checks on numbers, for formulas that work in floats."""

from .._published import _numbers

count = _numbers.count


def size(name: str, value: object) -> float:
    return float(_numbers.not_negative(name, value))


def positive(name: str, value: object) -> float:
    return float(_numbers.positive(name, value))


def probability(name: str, value: object) -> float:
    return float(_numbers.probability(name, value))
