"""`learning_rate="auto"`."""

import threading
from typing import Any

from .. import _core
from .._models._dataset import Dataset
from .._support._workers import Poll, signal_poll
from ._plan import Plan


class AutoRate:
    """The rate that all the runs of a plan start at. The first finds it, and the others wait."""

    def __init__(self, plan: Plan[Any], data: Dataset) -> None:
        self._plan, self._data = plan, data
        self._lock = threading.Lock()
        self._rate: float | None = None

    def get(self, threads: int, poll: Poll) -> float:
        net, plan = self._plan.net._core, self._plan.compiled(self._plan.options.on(threads))
        with self._lock:
            if self._rate is None:
                self._rate = _core.choose_rate(net, self._data._core, plan, poll)
            return self._rate


def chosen_rate(plan: Plan[Any], data: Dataset) -> float:
    """Found now, apart from any run."""
    return AutoRate(plan, data).get(_core.threads(), signal_poll())
