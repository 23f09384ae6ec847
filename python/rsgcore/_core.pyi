from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Parameters: TypeAlias = tuple[list[_Array], list[_Array]]
_PerLayer: TypeAlias = float | Sequence[float]
_Poll: TypeAlias = Callable[[], object] | None

version: str

def instruction_set() -> str: ...
def available_instruction_sets() -> list[str]: ...
def threads() -> int: ...
def derived_seed(seed: int, run: int, /) -> int: ...
def smoothness(
    network: Network, data: Dataset, seed: int, poll: _Poll, iterations: int, tolerance: float, /
) -> float: ...
def batch_variance(
    network: Network, data: Dataset, seed: int, poll: _Poll, batch_size: int, batches: int, /
) -> float: ...
def better_share(
    network: Network,
    data: Dataset,
    seed: int,
    poll: _Poll,
    radius: float,
    points: int,
    tolerance: float,
    /,
) -> float: ...

class TrainerOptions:
    def __init__(
        self,
        learning_rate: _PerLayer,
        batch_size: int,
        seed: int,
        threads: int | None,
        update: str,
        penalty: float,
        probes: int | None,
        /,
    ) -> None: ...

class Schedule:
    @staticmethod
    def power(exponent: float, /) -> Schedule: ...

class Stopping:
    @staticmethod
    def uniform() -> Stopping: ...
    @staticmethod
    def tail(last: int, /) -> Stopping: ...
    @staticmethod
    def step_weighted() -> Stopping: ...
    @staticmethod
    def gamma(shape: float, /) -> Stopping: ...
    @staticmethod
    def custom(weights: Sequence[float], /) -> Stopping: ...
    def draw(
        self,
        iterations: int,
        architecture: Architecture,
        options: TrainerOptions,
        schedule: Schedule,
        /,
    ) -> int: ...

class Layer:
    keep: float
    box: float
    max_norm: float

class Architecture:
    layers: list[Layer]
    loss: str
    @staticmethod
    def network(
        widths: Sequence[int],
        activation: str,
        output: str,
        loss: str | None,
        keep: _PerLayer,
        mask_per: str,
        box: _PerLayer | None,
        max_norm: _PerLayer | None,
        bias: bool,
        dtype: str,
        /,
    ) -> Architecture: ...
    @staticmethod
    def autoencoder(
        visible: int,
        hidden: int,
        activation: str,
        output: str,
        keep: float,
        box: float | None,
        max_norm: float | None,
        bias: bool,
        dtype: str,
        /,
    ) -> Architecture: ...
    def check_masks(self, masks: list[_Array], rows: int, /) -> None: ...
    def check_inputs(self, x: _Array, /) -> None: ...
    def check_options(self, options: TrainerOptions, /) -> None: ...

class Network:
    architecture: Architecture
    @staticmethod
    def drawn(architecture: Architecture, seed: int, /) -> Network: ...
    @staticmethod
    def given(
        architecture: Architecture, weights: list[_Array], biases: list[_Array], project: bool, /
    ) -> Network: ...
    def parameters(self) -> _Parameters: ...
    def predict(self, x: _Array, /) -> _Array: ...
    def transform(self, x: _Array, layer: int, /) -> _Array: ...
    def jacobian(self, x: _Array, /) -> _Array: ...
    def evaluate(self, x: _Array, y: _Array | None, weight: _Array | None, /) -> float: ...
    def sampled_loss(self, data: Dataset, most_rows: int, /) -> float: ...
    def gradient(
        self, x: _Array, y: _Array | None, weight: _Array | None, masks: list[_Array] | None, /
    ) -> tuple[float, _Parameters]: ...

class Dataset:
    def __init__(self, x: _Array, y: _Array | None, weight: _Array | None, /) -> None: ...
    def __len__(self) -> int: ...
    def subset(self, rows: NDArray[np.int64], /) -> Dataset: ...
    def check_for(self, architecture: Architecture, /) -> None: ...
    def target_range(self) -> tuple[float, float]: ...
    def counted(self) -> int: ...
    def rows(self) -> NDArray[np.int64]: ...

class Trainer:
    updates: int
    def __init__(
        self, network: Network, options: TrainerOptions, schedule: Schedule, updates: int, /
    ) -> None: ...
    def run(self, data: Dataset, iterations: int, poll: _Poll, /) -> None: ...
    def step(
        self, x: _Array, y: _Array | None, weight: _Array | None, masks: list[_Array] | None, /
    ) -> float: ...
    def predict(self, x: _Array, /) -> _Array: ...
    def sampled_loss(self, data: Dataset, most_rows: int, /) -> float: ...
    def projected_gradient(self, data: Dataset, seed: int, /) -> tuple[float, _Parameters]: ...
    def gradient_norm2(self, data: Dataset, /) -> float: ...
    def network(self) -> Network: ...
    def set_learning_rate(self, learning_rate: _PerLayer, /) -> None: ...

class Recorder:
    """Borrows the data sets."""

    def __init__(
        self,
        trainer: Trainer,
        data: Dataset,
        validation: Dataset | None,
        planned: int,
        every: int | None,
        /,
    ) -> None: ...
    @staticmethod
    def check(planned: int, every: int | None, /) -> None: ...
    def run_to(self, updates: int, poll: _Poll, /) -> None: ...
    def history(self) -> list[_Array]: ...
