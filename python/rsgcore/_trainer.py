"""The compiled trainer."""

import threading
from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from . import _arguments, _arrays, _core
from ._base_trainer import BaseTrainer, Options
from ._dataset import Dataset, checked_dataset
from ._network import Network


class Trainer(BaseTrainer):
    """Randomized stochastic gradients (Algorithms 1 and 3) on its own copy of a network's weights.

    It serves one thread at a time: a call made during another raises `RuntimeError`. But a
    signal handler that interrupts `run` may read `network` and call `predict`.

    Parameters
    ----------
    net : Network
    learning_rate : float or list of L floats
        The step size (gamma). In a list, 0 freezes a layer.
    schedule : rsgcore.schedules.Schedule, optional
        A factor on the rate at each step.
    batch_size : int
        Rows in a drawn batch (B), and the most that `step` takes without allocating.
    seed : int, optional
        For the rows and masks. By default a fresh one.
    threads : int, optional
        At most this many, and never more than ``rsgcore.info()["threads"]``. The count changes no
        result.
    """

    __slots__ = ("_core", "_template")

    def _start(self, net: Network, updates: int = 0) -> None:
        schedule = _core.Schedule() if self.schedule is None else self.schedule._compiled()
        self._core = _core.Trainer(net._core, self._options.compiled(), schedule, updates)
        self._template = net._template

    @classmethod
    def _resumed(cls, net: Network, options: Options, updates: int) -> "Trainer":
        trainer = object.__new__(cls)
        trainer._options = options
        trainer._start(net, updates)
        return trainer

    def _change_rate(self, options: Options) -> None:
        self._core.set_learning_rate(options.learning_rate)

    @property
    def updates(self) -> int:
        return self._core.updates

    @property
    def network(self) -> Network:
        """A snapshot of the weights as they are now."""
        return self._template.around(self._core.network())

    def run(self, data: Dataset, iterations: int) -> None:
        """Make this many updates, drawing rows with replacement, and masks.

        Ctrl-C stops it between two steps. Going on afterwards gives the bits of an unbroken run.

        Raises
        ------
        DivergenceError
            If the loss overflows, the trainer is left as it was before that step. If the weights
            overflow they are lost, and every later call that needs them raises the error again.
        """
        self._run(checked_dataset(data), _arguments.integer("iterations", iterations), None)

    def _run(self, data: Dataset, iterations: int, watch: Callable[[], object] | None) -> None:
        # The core handles signals whenever it calls back. Only the main thread receives any.
        if watch is None and threading.current_thread() is threading.main_thread():
            watch = _do_nothing
        self._core.run(data._core, iterations, watch)

    def step(
        self,
        x: ArrayLike,
        y: ArrayLike,
        masks: Sequence[ArrayLike] | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """Make one update on exactly these rows, and return their loss before it.

        Masks are drawn unless given. The arguments are those of `Network.gradient`.
        """
        return self._core.step(*_arrays.examples(x, y, sample_weight), _arrays.masks(masks))

    def predict(self, x: ArrayLike) -> _arrays.Array:
        """`Network.predict` from the live weights, without copying them."""
        return self._core.predict(_arrays.inputs(x))


def _do_nothing() -> None:
    pass
