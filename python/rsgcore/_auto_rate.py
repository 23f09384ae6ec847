"""`learning_rate="auto"`."""

import math
import threading
from typing import Any

from . import _core
from ._dataset import Dataset
from ._plan import Plan
from ._workers import Poll
from .stopping import StepWeighted

_HIGHEST_STEP_WEIGHTED = 1.2  # Corollary 3 needs a rate below 16/13


class AutoRate:
    """One rate for all the runs of a plan. The first to need it finds it, and the others wait."""

    def __init__(self, plan: Plan[Any], data: Dataset) -> None:
        self._plan, self._data = plan, data
        self._lock = threading.Lock()
        self._rate: float | None = None

    def get(self, threads: int, poll: Poll) -> float:
        plan, options = self._plan, self._plan.options.on(threads)
        highest = _HIGHEST_STEP_WEIGHTED if StepWeighted() in plan.stoppings else math.inf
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
