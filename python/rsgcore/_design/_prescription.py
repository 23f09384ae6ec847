"""What the theory asks of each stage of training, beside what the data allow."""

import dataclasses
import warnings
from typing import Any

from numpy.typing import ArrayLike

from .. import _core
from .._models._autoencoder import Autoencoder
from .._models._dataset import Dataset, as_dataset
from .._models._derived import encoded, without_targets
from .._models._network import Network
from .._support import _arguments
from .._support._text import counted, table
from .._training._pretrain import pretrain
from .._training._run import Run
from .._training._train import train
from ..bounds._bound import Status
from ..stopping import Uniform
from . import _fitting


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stage:
    """The pretraining of one layer (Theorem 10), or the training on labels (Theorem 17).

    Attributes
    ----------
    name : str
    epsilon : float
        The squared projected gradient that was asked for. In pretraining, alpha.
    learning_rate : float
    batch_size, iterations, samples : int
        The B and N that the theorem asks for, and the rows S that they need in the given epochs.
    rows : int
        The rows at hand.
    reachable_epsilon : float
        The least epsilon whose batch fits in these rows, and whose run fits in the epochs.
    reachable_batch_size, reachable_iterations : int
        That batch and run.
    """

    name: str
    epsilon: float
    learning_rate: float
    batch_size: int
    iterations: int
    samples: int
    rows: int
    reachable_epsilon: float
    reachable_batch_size: int
    reachable_iterations: int

    @property
    def feasible(self) -> bool:
        """Whether the rows at hand are enough."""
        return max(self.batch_size, self.samples) <= self.rows


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prescription:
    """What `Design.prescribe` returns. Printing it gives a table, and says what is absurd.

    Attributes
    ----------
    network : Network
        Where training starts.
    stages : tuple of Stage
        Any pretraining, layer by layer, and last the training on labels.
    alpha : tuple of float
        What the last stage assumes of each hidden layer: the design's, or without pretraining
        that measured at the initial weights.
    runs : int
    denoise_keep : float
    notes : tuple of str
    status : {"published"}
    """

    network: Network
    stages: tuple[Stage, ...]
    alpha: tuple[float, ...]
    runs: int
    denoise_keep: float
    notes: tuple[str, ...]
    status: Status = "published"

    @property
    def feasible(self) -> bool:
        """Whether the rows at hand are enough for every stage."""
        return all(stage.feasible for stage in self.stages)

    def train(
        self,
        x: ArrayLike | Dataset,
        y: ArrayLike | None = None,
        *,
        unlabeled: ArrayLike | Dataset | None = None,
        **options: Any,
    ) -> Run[Network]:
        """Run the stages as the theorems have them: plain SGD, uniform stopping, best of `runs`.

        A stage that is not feasible takes its reachable batch size and iterations, with a warning.
        `options` may be `seed`, `threads`, `device` and `progress`. The result's `stages` are the
        runs of pretraining.
        """
        allowed = ["unlabeled", "seed", "threads", "device", "progress"]
        _arguments.check_keywords("Prescription.train", options, allowed)
        _fitting.refuse_without_pretraining(
            self.alpha if self.stages[1:] else None, unlabeled=unlabeled
        )
        net, data = self.network, as_dataset(x, y, self.network._core)
        data._core.check_for(net._core.architecture)
        options["seed"] = seed = _arguments.seed(options.get("seed", net.seed))
        options.update(runs=self.runs, stopping=Uniform())
        if absurd := [stage.name for stage in self.stages if not stage.feasible]:
            message = (
                f"too few rows for {', '.join(absurd)}. The reachable sizes stand in, and may "
                "learn little: Design.train takes ordinary ones"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        runs: list[Run[Autoencoder]] = []
        if self.stages[1:]:
            rows = without_targets(data if unlabeled is None else as_dataset(unlabeled, None))
            starts = pretrain(
                net, rows, iterations=0, learning_rate=1, denoise_keep=self.denoise_keep
            )
            for layer, start in enumerate(starts.stages):
                rows = encoded(runs[-1].network, rows) if runs else rows
                own: dict[str, Any] = options | {"seed": _core.derived_seed(seed, layer)}
                runs.append(train(start.network, rows, **_sizes(self.stages[layer]), **own))
            net = net.replace(
                weights=[*(run.network.weights[0] for run in runs), net.weights[-1]],
                biases=[*(run.network.biases[0] for run in runs), net.biases[-1]],
            )
        run = train(net, data, **_sizes(self.stages[-1]), **options)
        return dataclasses.replace(run, stages=tuple(runs))

    def __repr__(self) -> str:
        lines = [["stage", "epsilon", "learning rate", "batch size", "iterations", "rows needed"]]
        for stage in self.stages:
            counts = stage.batch_size, stage.iterations, max(stage.batch_size, stage.samples)
            rates = f"{stage.epsilon:.3g}", f"{stage.learning_rate:.3g}"
            lines.append([stage.name, *rates, *map(counted, counts)])
        heading = "By the theorems as published, which are no guarantee:"
        return "\n".join([heading, table(lines), *self.notes])


def _sizes(stage: Stage) -> dict[str, Any]:
    return {
        "learning_rate": stage.learning_rate,
        "batch_size": stage.batch_size if stage.feasible else stage.reachable_batch_size,
        "iterations": stage.iterations if stage.feasible else stage.reachable_iterations,
    }


def absurdity(stage: Stage, epochs: int) -> str:
    if stage.batch_size > stage.rows:
        asked = f"a batch of {counted(stage.batch_size)}"
    else:
        asked = f"{counted(stage.samples)} rows"
    return (
        f"Absurd: {stage.name} asks for {asked}, and there are {stage.rows:,} rows. In {epochs:,} "
        f"epochs they allow epsilon = {stage.reachable_epsilon:.3g}, by "
        f"{stage.reachable_iterations:,} iterations on batches of {stage.reachable_batch_size:,}."
    )
