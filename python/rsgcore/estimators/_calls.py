"""A call of `fit` or `partial_fit`: its arguments, and undoing it if it fails."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from .._support._errors import DivergenceError

Given = tuple[Any, Any, Any]  # X, y and sample_weight
Note = Warning | KeyboardInterrupt  # what a fit gives out or raises once it has kept its work


class Diverged(DivergenceError, ValueError):
    """scikit-learn reports divergence as a `ValueError`."""


def diverged(cause: str, update: int) -> Diverged:
    advice = "lower learning_rate_init, or scale the data, as standardize=True does"
    return Diverged(f"Solver {cause}: {advice}", update)


def overflowed(update: int) -> Diverged:
    return diverged(f"produced non-finite values at update {update}", update)


@dataclasses.dataclass(frozen=True)
class Call:
    training: Given
    validation: Given = (None, None, None)
    unlabeled: Any = None
    partial: bool = False
    classes: Any = None

    def check(self, stops_early: bool) -> None:
        x, *others = self.validation
        if self.partial and stops_early:
            raise ValueError("partial_fit does not support early_stopping=True")
        if x is None and any(each is not None for each in others):
            raise ValueError("y_val and sample_weight_val need X_val")
        if x is not None and not stops_early:
            raise ValueError('X_val needs early_stopping=True, and the solver "adam" or "sgd"')


@contextlib.contextmanager
def all_or_nothing(owner: object) -> Iterator[None]:
    """For work that replaces attributes, or appends to those that are lists."""
    attributes = vars(owner)
    before = dict(attributes)
    lengths = [(value, len(value)) for value in before.values() if isinstance(value, list)]
    try:
        yield
    except BaseException as error:
        attributes.clear()
        attributes.update(before)
        for value, length in lengths:
            del value[length:]
        if type(error) is DivergenceError:
            raise overflowed(error.iteration) from None
        raise
