from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from ._support._device_arrays import DeviceArray

_Array: TypeAlias = NDArray[Any]
_Inputs: TypeAlias = _Array | DeviceArray
_Parameters: TypeAlias = tuple[list[_Array], list[_Array]]
_PerLayer: TypeAlias = float | Sequence[float]
_Columns: TypeAlias = tuple[Sequence[float], Sequence[float]] | None
_Poll: TypeAlias = Callable[[], object] | None
_Tensors: TypeAlias = dict[str, tuple[str, list[int], bytes]]
_Opened: TypeAlias = tuple[str, Network, TrainerState, _Tensors]
_RecorderState: TypeAlias = tuple[list[list[float]], int, float, int]

version: str
curve_rows: int
score_rows: int
most_threads: int
most_gpu_runs: int
cuda_built: bool

def instruction_set() -> str: ...
def available_instruction_sets() -> list[str]: ...
def threads() -> int: ...
def gpu_names() -> list[str]: ...
def download(address: int, stream: int, count: int, /) -> NDArray[np.uint8]: ...
def derived_seed(seed: int, run: int, /) -> int: ...
def curve_spacing(planned: int, /) -> int | None: ...
def next_attempt(
    attempt: tuple[float, int, float, float],
    score: float,
    curve: Sequence[float],
    constant: float,
    /,
) -> tuple[float, int, float, float] | None: ...
def layers_to_pretrain(architecture: Architecture, /) -> int: ...
def layer_autoencoder(network: Network, layer: int, keep: float, data: Dataset, /) -> Network: ...
def with_encoder(network: Network, layer: int, autoencoder: Network, /) -> Network: ...
def encode_network(network: Network, /) -> bytes: ...
def encode_trainer(
    network: Network,
    options: TrainerOptions,
    schedule: Schedule,
    state: TrainerState,
    run: str,
    tensors: _Tensors,
    /,
) -> bytes: ...
def decode(data: bytes, /) -> _Opened: ...
def load(path: bytes, /) -> _Opened: ...
def write_file(path: bytes, data: bytes, /) -> None: ...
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
def choose_rate(
    network: Network,
    data: Dataset,
    options: TrainerOptions,
    schedule: Schedule,
    iterations: int,
    highest: float,
    poll: _Poll,
    /,
) -> float: ...

class DeviceMatrix:
    gpu: int
    def __init__(
        self, address: int, stream: int, wide: bool, shape: Sequence[int], strides: Sequence[int], /
    ) -> None: ...

class Optimizer:
    def __init__(self, name: str, beta1: float, beta2: float, epsilon: float, /) -> None: ...

class TrainerState:
    updates: int
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(
        self, architecture: Architecture, updates: int, moments: list[_Parameters], /
    ) -> None: ...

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
        optimizer: Optimizer,
        weight_decay: float,
        sampling: str,
        device: str,
        /,
    ) -> None: ...

class Schedule:
    @staticmethod
    def power(exponent: float, /) -> Schedule: ...
    @staticmethod
    def cosine(iterations: int, /) -> Schedule: ...
    def check_reaches(self, made: int, more: int, /) -> None: ...

class Stopping:
    highest_rate: float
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
    imported: bool
    inputs: int
    outputs: int
    weights: int
    seed: int
    metadata: str
    x_scaling: _Columns
    y_scaling: _Columns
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
    def scaled(self, x: _Columns, y: _Columns, /) -> Architecture: ...
    def noted(self, seed: int, metadata: str, imported: bool, /) -> Architecture: ...
    def describe(self) -> str: ...
    def check_masks(self, masks: list[_Array], rows: int, /) -> None: ...
    def check_inputs(self, x: _Inputs, /) -> None: ...
    def check_options(self, options: TrainerOptions, /) -> None: ...

class Network:
    architecture: Architecture
    seen: _Columns
    @staticmethod
    def drawn(architecture: Architecture, /) -> Network: ...
    @staticmethod
    def given(
        architecture: Architecture,
        weights: list[_Array],
        biases: list[_Array],
        project: bool,
        seen: _Columns,
        /,
    ) -> Network: ...
    def with_metadata(self, metadata: str, /) -> Network: ...
    def parameters(self) -> _Parameters: ...
    def transform(self, x: _Inputs, layer: int, /) -> _Array: ...
    def values_after(self, x: _Inputs, layers: int, threads: int, /) -> _Array: ...
    def standardized(self, data: Dataset, must_scale_y: bool, /) -> Network: ...
    def predict_samples(self, x: _Inputs, draws: int, seed: int, /) -> _Array: ...
    def jacobian(self, x: _Inputs, /) -> _Array: ...
    def evaluate(self, x: _Inputs, y: _Array | None, weight: _Array | None, /) -> float: ...
    def gradient(
        self, x: _Inputs, y: _Array | None, weight: _Array | None, masks: list[_Array] | None, /
    ) -> tuple[float, _Parameters]: ...

class Predictor:
    def __init__(self, network: Network, /) -> None: ...
    def predict(self, x: _Inputs, /) -> _Array: ...

class Dataset:
    """Borrows the arrays, so hold the `rsgcore.Dataset` for as long as this is in use."""

    device: str
    def __init__(self, x: _Inputs, y: _Array | None, weight: _Array | None, /) -> None: ...
    def __len__(self) -> int: ...
    def subset(self, rows: NDArray[np.int64], /) -> Dataset: ...
    def check_for(self, architecture: Architecture, /) -> None: ...
    def target_range(self) -> tuple[float, float]: ...
    def range(self) -> tuple[list[float], list[float]]: ...
    def counted(self) -> int: ...
    def rows(self) -> NDArray[np.int64]:
        """The numbers in the arrays of the rows that count."""
    def members(self) -> NDArray[np.int64]:
        """The same, with the rows of weight zero."""

class Trainer:
    architecture: Architecture
    updates: int
    def __init__(
        self, network: Network, options: TrainerOptions, schedule: Schedule, state: TrainerState, /
    ) -> None: ...
    def run(self, data: Dataset, iterations: int, poll: _Poll, /) -> None: ...
    def epoch(
        self, data: Dataset, order: NDArray[np.int64], alpha: float, poll: _Poll, /
    ) -> tuple[float, float]: ...
    def step(
        self, x: _Inputs, y: _Array | None, weight: _Array | None, masks: list[_Array] | None, /
    ) -> float: ...
    def predict(self, x: _Inputs, /) -> _Array: ...
    def sampled_loss(self, data: Dataset, most_rows: int, poll: _Poll, /) -> float: ...
    def projected_gradient(
        self, data: Dataset, seed: int, poll: _Poll, /
    ) -> tuple[float, _Parameters]: ...
    def gradient_norm2(self, data: Dataset, poll: _Poll, /) -> float: ...
    def network(self) -> Network: ...
    def snapshot(self) -> tuple[Network, TrainerState]: ...
    def harm_done(self, start: Network, data: Dataset, poll: _Poll, /) -> str | None: ...
    def constant_loss(self, data: Dataset, /) -> float: ...
    def set_parameters(self, weights: list[_Array], biases: list[_Array], /) -> None: ...
    def scale_moments(self, factor: float, /) -> None: ...
    def set_schedule(self, schedule: Schedule, /) -> None: ...
    def set_learning_rate(self, learning_rate: _PerLayer, /) -> None: ...

class Recorder:
    """Borrows the data sets."""

    spacing: int
    def __init__(
        self,
        trainer: Trainer,
        data: Dataset,
        validation: Dataset | None,
        planned: int,
        every: int | None,
        earlier: _RecorderState | None,
        poll: _Poll,
        /,
    ) -> None: ...
    @staticmethod
    def check(planned: int, every: int | None, /) -> None: ...
    def run_to(self, updates: int, poll: _Poll, /) -> None: ...
    def validation_loss(self, poll: _Poll, /) -> float: ...
    def state(self) -> _RecorderState: ...
    def history(self, to_now: bool, poll: _Poll, /) -> list[_Array]: ...
