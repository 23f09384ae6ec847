"""What the pilot runs of `propose_designs` show."""

import statistics
import time
import warnings
from collections.abc import Sequence

import numpy as np

from .._models._dataset import Dataset
from .._models._network import Network
from .._support._arrays import Array
from .._support._errors import DivergenceError, Message, Option
from .._training._run import Run
from ._design import Design

_TIMED_UPDATES, _TIMINGS = 20, 3
_LEAST_GAIN = 0.05  # of the loss, from seeing the right inputs


def finished(
    designs: Sequence[Design], results: Sequence[Run[Network] | Exception]
) -> list[tuple[Design, Run[Network]]]:
    """Without the pilots that diverged. Any other failure is raised."""
    pairs = zip(designs, results, strict=True)
    runs = [(design, result) for design, result in pairs if isinstance(result, Run)]
    for result in results:
        if isinstance(result, Exception) and not (runs and isinstance(result, DivergenceError)):
            raise result
    if lost := len(results) - len(runs):
        message = f"{lost} of {len(results)} pilots diverged, and their designs are left out"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return runs


def accuracy(net: Network, x: Array, y: Array) -> float:
    return float((net.predict(x).argmax(axis=1) == y).mean())


def seconds_per_update(pilot: Run[Network], data: Dataset) -> float:
    """Timed alone and on all its threads, as the full run will be: pilots share the machine."""
    trainer = pilot.trainer()
    trainer.learning_rate = 1e-9  # the same work as at any rate, and too small to diverge
    trainer.run(data, 1)
    seconds = []
    for _ in range(_TIMINGS):
        start = time.perf_counter()
        trainer.run(data, _TIMED_UPDATES)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) / _TIMED_UPDATES


def warn_if_blind(net: Network, x: Array, y: Array) -> None:
    """A network that has learned nothing does as well on the inputs of other rows."""
    others = np.random.default_rng(0).permutation(len(x))
    if net.evaluate(x, y) > (1 - _LEAST_GAIN) * net.evaluate(x[others], y):
        warnings.warn(
            Message(
                "even the best pilot has learned next to nothing from x, so the ranking means "
                "little: try more ",
                Option("pilot_iterations"),
                ", a smaller ",
                Option("depth"),
                ", or ",
                Option("optimizer", "adam"),
            ),
            RuntimeWarning,
            stacklevel=3,
        )
