"""The ranges of the numbers that these bounds take."""

import math

from ... import _arguments


def size(name: str, value: object) -> float:
    if not 0 <= (checked := _arguments.number(name, value)) < math.inf:
        raise ValueError(f"{name} must be finite and not negative, not {checked}")
    return checked


def positive(name: str, value: object) -> float:
    if not 0 < (checked := _arguments.number(name, value)) < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {checked}")
    return checked


def probability(name: str, value: object) -> float:
    if not 0 < (checked := _arguments.number(name, value)) <= 1:
        raise ValueError(f"{name} is a probability: it must be in (0, 1], not {checked}")
    return checked


def count(name: str, value: object) -> int:
    return _arguments.count(name, value, 2**63 - 1)
