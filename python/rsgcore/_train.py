"""A whole run of RSG."""

import dataclasses
import math
import warnings
from typing import Any

from numpy.typing import ArrayLike

from . import _arguments, _progress
from ._base_trainer import Options
from ._dataset import Dataset
from ._errors import DivergenceError
from ._network import Network
from ._trainer import Trainer
from .stopping import Distribution

# A run has gone wrong if its loss grew by this factor: first on a sample, and then on all rows.
_FIRST_LOOK = 256
_MUCH_WORSE = 10


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A finished training.

    Attributes
    ----------
    network : Network
    updates : int
    stopped_at : int or None
        The R that was drawn, or None without `stopping`. A whole run makes R - 1 updates.
    seed : int
    learning_rate : float or tuple of floats
    """

    network: Network
    updates: int
    stopped_at: int | None
    _options: Options = dataclasses.field(repr=False)

    @property
    def seed(self) -> int:
        return self._options.seed

    @property
    def learning_rate(self) -> float | tuple[float, ...]:
        return self._options.learning_rate

    def trainer(self) -> Trainer:
        """A new trainer that goes on from here, with the bits of an unbroken run."""
        return Trainer._resumed(self.network, self._options, self.updates)


def train(
    net: Network,
    x: ArrayLike | Dataset,
    y: ArrayLike | None = None,
    *,
    iterations: int,
    stopping: Distribution | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Run:
    """Train a network by randomized stochastic gradients (Algorithms 1 and 3).

    Parameters
    ----------
    net : Network
        The starting point. It does not change.
    x, y : array-like
        As for `Dataset`. Or pass a `Dataset` as `x`, with no `y`.
    iterations : int
        N: the number of updates, or with `stopping` the largest R.
    stopping : rsgcore.stopping.Distribution, optional
        Draw R from it, and make R - 1 updates.
    progress : bool, optional
        Whether to draw a bar. By default, on a terminal or in a notebook.
    **options
        The arguments of `Trainer`. `learning_rate` is required.

    Raises
    ------
    DivergenceError
    KeyboardInterrupt
        With the run so far as its attribute ``run``.

    Warns
    -----
    RuntimeWarning
        If the loss ends more than ten times higher than it began.
    """
    allowed = dict.fromkeys(_arguments.keywords_of(train) + _arguments.keywords_of(Trainer))
    _arguments.check_keywords("train", options, allowed)
    if "learning_rate" not in options:
        raise TypeError("train needs a learning_rate: one number, or one for each layer")
    if progress is not None:
        progress = _arguments.flag("progress", progress)
    if stopping is not None:
        _arguments.instance("stopping", stopping, Distribution, "one of rsgcore.stopping, or None")
    updates = _arguments.integer("iterations", iterations)
    trainer = Trainer(net, **options)
    stopped_at = None

    def so_far() -> Run:
        return Run(trainer.network, trainer.updates, stopped_at, trainer._options)

    try:
        data = _dataset(x, y)
        data._core.check_for(net._core.architecture)  # before a bar is drawn
        if stopping is not None:
            stopped_at = trainer._core.draw_stop(stopping._compiled(), updates)
            updates = stopped_at - 1
        with _progress.bar(progress, updates, lambda: trainer.updates, "training", "step") as watch:
            trainer._run(data, updates, watch)
        run = so_far()
        _judge(net, run, data)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["run"] = so_far()
        raise
    return run


def _dataset(x: ArrayLike | Dataset, y: ArrayLike | None) -> Dataset:
    if isinstance(x, Dataset):
        if y is not None:
            raise TypeError("y must be left out when x is a Dataset, which has its own targets")
        return x
    if y is None:
        raise TypeError("train needs targets: pass y, or a Dataset as x")
    return Dataset(x, y)


def _judge(start: Network, run: Run, data: Dataset) -> None:
    """Catch a run that blew up without overflowing in any of its steps."""
    for most_rows in (_FIRST_LOOK, len(data)):
        before = start._core.sampled_loss(data._core, most_rows)
        after = run.network._core.sampled_loss(data._core, most_rows)
        if after <= _MUCH_WORSE * before:
            return
    message = f"training made the loss worse, from {before:.3g} to {after:.3g}: lower learning_rate"
    if math.isinf(after):
        raise DivergenceError(message, run.updates)
    warnings.warn(message, RuntimeWarning, stacklevel=3)
