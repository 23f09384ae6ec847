"""`learning_rate="auto"`."""

import math
import threading
from typing import Any

from . import _core
from ._dataset import Dataset
from ._plan import Plan
from ._workers import Poll, signal_poll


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
                    options.compiled_schedule(),
                    plan.iterations,
                    highest,
                    poll,
                )
            return self._rate


def chosen_rate(plan: Plan[Any], data: Dataset) -> float:
    """Found now, apart from any run."""
    return AutoRate(plan, data).get(_core.threads(), signal_poll())
