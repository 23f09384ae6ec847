"""`learning_rate="auto"`."""

import dataclasses
import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._models._dataset import Dataset
from .._support._workers import Poll, signal_poll
from ._plan import Plan


@dataclasses.dataclass(frozen=True)
class Attempt:
    """One go at a run. An automatic rate may need several: see cpp/train/restarts.hpp."""

    learning_rate: float | tuple[float, ...]
    number: int = 1
    best_rate: float = 0.0
    best_score: float = math.inf

    def next(
        self, score: float = math.inf, curve: Sequence[float] = (), constant: float = math.inf
    ) -> "Attempt | None":
        """None if its result stands. By default, it blew up."""
        own = float(np.max(self.learning_rate)), self.number, self.best_rate, self.best_score
        following = _core.next_attempt(own, score, curve, constant)
        return None if following is None else Attempt(*following)


class AutoRate:
    """The rate that all the runs of a plan start at. The first finds it, and the others wait."""

    def __init__(self, plan: Plan[Any], data: Dataset) -> None:
        self._plan, self._data = plan, data
        self._lock = threading.Lock()
        self._rate: float | None = None

    def get(self, threads: int, poll: Poll) -> float:
        plan, options = self._plan, self._plan.options.on(threads)
        highest = min(
            each._compiled().highest_rate if each else math.inf for each in plan.stoppings
        )
        with self._lock:
            if self._rate is None:
                self._rate = _core.choose_rate(
                    plan.net._core,
                    self._data._core,
                    options.compiled(),
                    plan.iterations,
                    highest,
                    poll,
                )
            return self._rate


def chosen_rate(plan: Plan[Any], data: Dataset) -> float:
    """Found now, apart from any run."""
    return AutoRate(plan, data).get(_core.threads(), signal_poll())
