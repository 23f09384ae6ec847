"""Training a study's networks under every seed, and measuring them along the way."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _arrays, diagnostics
from .._arrays import Array
from .._autoencoder import Autoencoder
from .._dataset import Dataset
from .._many import Job, train_many
from .._model import Model
from .._network import Network
from .._pretrain import pretrain
from .._run import Run
from .._trainer import Trainer
from .sample import Sample

BATCH_SIZE = 100
WINDOW = 50  # the paper averages over this many last iterations
# The paper's experiments name no step, and no box but in two panels. These two are from its worked
# examples. An autoencoder sums its loss over all the inputs, and needs a smaller step.
RATE, BOX = 0.5, 0.1
AUTOENCODER_RATE = 0.1


@dataclasses.dataclass(frozen=True)
class Scale:
    iterations: tuple[int, ...]  # the values of N, which are multiples of `every`
    every: int  # updates between measurements within the window
    rows: int
    seeds: int
    narrow: int  # the widths of layers
    medium: int
    wide: int
    probes: int  # random points around a network

    @property
    def pretraining(self) -> int:
        return self.iterations[-2]


FULL = Scale((20, 60, 160, 400, 1000), 20, 2000, 5, narrow=64, medium=128, wide=256, probes=100)
QUICK = Scale((10, 30, 60), 10, 100, 2, narrow=8, medium=12, wide=16, probes=20)


@dataclasses.dataclass(frozen=True)
class Setup:
    """A network whose output layer fits the data, or an autoencoder of (visible, hidden)."""

    widths: tuple[int, ...]  # the inputs and the hidden layers
    autoencoder: bool = False
    keep: float = 1.0
    box: float | None = BOX  # None is the paper's 1 / sqrt(inputs * outputs), for each layer
    pretraining: int = 0  # iterations for each hidden layer
    denoise_keep: float = 0.5
    brightness: float = 1.0  # a factor on the inputs
    replicate: int = 0  # other batches and masks, from the same initial weights

    @property
    def rate(self) -> float:
        return AUTOENCODER_RATE if self.autoencoder else RATE

    @property
    def boxes(self) -> list[float]:
        return [self.box or 1 / math.sqrt(a * b) for a, b in itertools.pairwise(self.widths)]

    @property
    def label(self) -> str:
        return "-".join(map(str, self.widths))


Measure = Callable[[Model, Dataset, float], Any]  # of a model, its rows and its learning rate


def flat_gradient(net: Model, data: Dataset, rate: float, seed: int = 0) -> tuple[float, Array]:
    """The objective and its projected gradient."""
    found = diagnostics.projected_gradient(net, data, learning_rate=rate, seed=seed)
    return found.loss, _arrays.flattened(found.weights, found.biases).astype(np.float64)


def gradient_norm2(net: Model, data: Dataset, rate: float) -> float:
    """Under masks, the product of two independent estimates, which leaves out the masks' noise."""
    first = flat_gradient(net, data, rate)[1]
    second = flat_gradient(net, data, rate, 1)[1] if np.min(net.keep) < 1 else first
    return float((first * second).sum())


class Lab:
    """Serves one study. Its `setups` are all that it has trained."""

    def __init__(self, sample: Sample, scale: Scale) -> None:
        self.sample, self.scale = sample, scale
        self.setups: dict[Setup, None] = {}
        self._pretrained: dict[tuple[Setup, int], Run[Network]] = {}

    def inputs(self, setup: Setup) -> Array:
        return self.sample.x(setup.widths[0]) * np.float32(setup.brightness)

    def data(self, setup: Setup) -> Dataset:
        return Dataset(self.inputs(setup), None if setup.autoencoder else self.sample.y)

    def _network(self, setup: Setup, seed: int) -> Network:
        return Network([*setup.widths, self.sample.outputs], box=[*setup.boxes, None], seed=seed)

    def pretrained(self, setup: Setup, seed: int) -> Run[Network]:
        key = dataclasses.replace(setup, keep=1.0, replicate=0), seed
        if key not in self._pretrained:
            self._pretrained[key] = pretrain(
                self._network(setup, seed),
                self.inputs(setup),
                iterations=setup.pretraining,
                denoise_keep=setup.denoise_keep,
                learning_rate=AUTOENCODER_RATE,
                batch_size=BATCH_SIZE,
                record_every=setup.pretraining,
                seed=seed,
                threads=1,
            )
        return self._pretrained[key]

    def start(self, setup: Setup, seed: int) -> Model:
        if setup.autoencoder:
            visible, hidden = setup.widths
            return Autoencoder(visible, hidden, keep=setup.keep, box=setup.boxes[0], seed=seed)
        if setup.pretraining:
            return self.pretrained(setup, seed).network.replace(keep=setup.keep)
        return self._network(setup, seed).replace(keep=setup.keep)

    def follow(
        self, setups: Sequence[Setup], measure: Measure, points: Sequence[int], rows: Any = None
    ) -> Array:
        """(seeds, setups, points, ...): the measure after each of these counts of updates."""
        self.setups.update(dict.fromkeys(setups))
        seeds, wanted = range(self.scale.seeds), set(points)
        seen: list[list[list[Any]]] = [[[] for _ in setups] for _ in seeds]

        def job(setup: Setup, seed: int, own: Dataset, found: list[Any]) -> Job[Any]:
            def look(trainer: Trainer[Any], _: object) -> None:
                if trainer.updates in wanted:
                    found.append(measure(trainer.network, own, setup.rate))

            return Job(
                self.start(setup, seed),
                rows,
                iterations=points[-1],
                learning_rate=setup.rate,
                batch_size=BATCH_SIZE,
                seed=seed + (setup.replicate << 32),
                record_every=math.gcd(*points),
                callback=look,
            )

        sharing_rows: dict[object, list[int]] = {}
        for place, setup in enumerate(setups):
            key = setup.widths[0], setup.brightness, setup.autoencoder
            sharing_rows.setdefault(key, []).append(place)
        for places in sharing_rows.values():
            data = self.data(setups[places[0]])
            own = data if rows is None else data.subset(rows)
            train_many([job(setups[p], s, own, seen[s][p]) for p in places for s in seeds], data)
        return np.array(seen)

    def window_points(self, iterations: Sequence[int] | None = None) -> list[int]:
        ends, every = iterations or self.scale.iterations, self.scale.every
        return sorted({k for end in ends for k in range(end, max(end - WINDOW, 0), -every)})

    def windowed(self, values: Array, iterations: Sequence[int] | None = None) -> Array:
        """From values at `window_points` on the last axis, the mean of each N's window."""
        points = np.array(self.window_points(iterations))
        inside = [
            (end - WINDOW < points) & (points <= end) for end in iterations or self.scale.iterations
        ]
        return np.stack([values[..., each].mean(axis=-1) for each in inside], axis=-1)

    def gradients(self, setups: Sequence[Setup], iterations: Sequence[int] | None = None) -> Array:
        """(seeds, setups, N): the paper's expected gradient."""
        found = self.follow(setups, gradient_norm2, self.window_points(iterations))
        return self.windowed(found, iterations)


def series(labels: Sequence[str], values: Array) -> dict[str, Array]:
    """From (seeds, labels, x)."""
    return dict(zip(labels, values.swapaxes(0, 1), strict=True))
