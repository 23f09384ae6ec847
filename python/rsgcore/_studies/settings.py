"""The sizes of the experiments, and what describes one of their networks."""

import dataclasses
import itertools
import math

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
