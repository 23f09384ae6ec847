"""The problem: an architecture and its weights."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arguments, _arrays, _core
from ._arrays import Array


@dataclasses.dataclass(frozen=True, eq=False)
class Gradient:
    """A mean loss, and its derivative by each layer's weights and biases."""

    loss: float
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]


def _dtype_name(dtype: Any) -> str:
    try:
        return "None" if dtype is None else str(np.dtype(dtype).name)
    except (TypeError, ValueError, SyntaxError):
        return str(dtype)  # the core refuses it, and says what is allowed


@dataclasses.dataclass(frozen=True)
class _Options:
    """A network's arguments as they were given, so that a defaulted loss stays defaulted."""

    widths: Any
    activation: Any
    output: Any
    loss: Any
    keep: Any
    mask_per: Any
    box: Any
    bias: Any
    dtype: Any

    def plain(self) -> "_Options":
        return _Options(
            _arguments.each("widths", self.widths, _arguments.integer),
            _arguments.text("activation", self.activation),
            _arguments.text("output", self.output),
            None if self.loss is None else _arguments.text("loss", self.loss),
            _arguments.per_layer("keep", self.keep),
            _arguments.text("mask_per", self.mask_per),
            None if self.box is None else _arguments.per_layer("box", self.box, _arguments.limit),
            _arguments.flag("bias", self.bias),
            _dtype_name(self.dtype),
        )

    def architecture(self) -> _core.Architecture:
        return _core.Architecture(*vars(self).values())


@dataclasses.dataclass(frozen=True)
class _Template:
    """A network without its weights, which a trainer can hold without keeping them alive."""

    options: _Options
    seed: int

    def around(self, core: _core.Network) -> "Network":
        network = object.__new__(Network)
        network._template, network._core, network._parameters = self, core, None
        return network


class Network:
    """A fully connected network with L = ``len(widths) - 1`` layers.

    It never changes, so threads may share it. Every argument can be read back as an attribute.

    Parameters
    ----------
    widths : list of int
        The number of units at each level, from the inputs to the outputs (d_0 to d_L).
    activation : {"sigmoid", "tanh", "relu", "leaky_relu", "linear"}
        Of the hidden units.
    output : {"sigmoid", "linear", "softmax"}
    loss : {"squared", "log", "hinge"}, optional
        By default "log" for a softmax output and "squared" for the others. "log" needs a sigmoid
        or softmax output, and "hinge" a linear one.
    keep : float or list of L floats
        The probability that a layer's *input* is kept (zeta, eq. 6). Training does not rescale
        kept inputs; prediction multiplies every input by this.
    mask_per : {"batch", "sample"}
        One mask for a whole batch, as in RSG, or one for each row, as in classic dropout. Only
        batch masks save work.
    box : float or list of L, optional
        The limit on each weight's size (w_m). One number limits the hidden layers, as in
        Algorithm 3. In a list, None leaves a layer free.
    bias : bool
        Biases are never projected. With False they stay zero.
    dtype : {"float32", "float64"}
    seed : int, optional
        For the initial weights. By default a fresh one.
    """

    __slots__ = ("__weakref__", "_core", "_parameters", "_template")

    @_arguments.lists_its_options
    def __init__(
        self,
        widths: Sequence[int],
        *,
        activation: str = "sigmoid",
        output: str = "sigmoid",
        loss: str | None = None,
        keep: float | Sequence[float] = 1.0,
        mask_per: str = "batch",
        box: float | Sequence[float | None] | None = None,
        bias: bool = True,
        dtype: DTypeLike = "float32",
        seed: int | None = None,
    ) -> None:
        options = _Options(widths, activation, output, loss, keep, mask_per, box, bias, dtype)
        self._template = _Template(options.plain(), _arguments.seed(seed))
        self._core = _core.Network.drawn(self._options.architecture(), self.seed)
        self._parameters: tuple[tuple[Array, ...], ...] | None = None

    @property
    def _options(self) -> _Options:
        return self._template.options

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(self._options.widths)

    @property
    def activation(self) -> str:
        return str(self._options.activation)

    @property
    def output(self) -> str:
        return str(self._options.output)

    @property
    def loss(self) -> str:
        return self._core.architecture.loss

    @property
    def keep(self) -> tuple[float, ...]:
        return tuple(layer.keep for layer in self._core.architecture.layers)

    @property
    def mask_per(self) -> str:
        return str(self._options.mask_per)

    @property
    def box(self) -> tuple[float | None, ...]:
        layers = self._core.architecture.layers
        return tuple(layer.box if math.isfinite(layer.box) else None for layer in layers)

    @property
    def bias(self) -> bool:
        return bool(self._options.bias)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(str(self._options.dtype))

    @property
    def seed(self) -> int:
        """The seed of the initial weights, before any training or `replace`."""
        return self._template.seed

    @property
    def weights(self) -> tuple[Array, ...]:
        """A read-only array of shape (outputs, inputs) for each layer."""
        return self._arrays()[0]

    @property
    def biases(self) -> tuple[Array, ...]:
        """A read-only array of shape (outputs,) for each layer."""
        return self._arrays()[1]

    def _arrays(self) -> tuple[tuple[Array, ...], ...]:
        if self._parameters is None:
            self._parameters = tuple(map(_arrays.frozen, self._core.parameters()))
        return self._parameters

    def replace(
        self,
        *,
        weights: Sequence[ArrayLike] | None = None,
        biases: Sequence[ArrayLike] | None = None,
        project: bool = False,
        **options: Any,
    ) -> "Network":
        """A changed copy.

        Parameters
        ----------
        weights, biases : list of L array-likes, optional
        project : bool
            Move values that break the box, or ``bias=False``, inside. Otherwise they are an error.
        **options
            Any argument of `Network` but `seed`. A new `keep` leaves the weights as they are, and
            a defaulted loss follows a new output.
        """
        allowed = ["weights", "biases", "project", *vars(self._options)]
        _arguments.check_keywords("replace", options, allowed)
        changed = dataclasses.replace(self._options, **options).plain()
        if weights is None or biases is None:
            own_weights, own_biases = self._parameters or self._core.parameters()
            weights = own_weights if weights is None else weights
            biases = own_biases if biases is None else biases
        core = _core.Network.given(
            changed.architecture(),
            list(_arguments.each("weights", weights, _arrays.reals)),
            list(_arguments.each("biases", biases, _arrays.reals)),
            _arguments.flag("project", project),
        )
        return _Template(changed, self.seed).around(core)

    def predict(self, x: ArrayLike) -> Array:
        """An array of (rows, outputs), with each layer's input scaled by its keep rate."""
        return self._core.predict(_arrays.inputs(x))

    def transform(self, x: ArrayLike, layer: int = -1) -> Array:
        """The values of a hidden layer, as in `predict`. 0 is the first and -1 the last."""
        return self._core.transform(_arrays.inputs(x), _arguments.integer("layer", layer))

    def evaluate(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean loss, with inputs scaled as in `predict`. The arguments are `Dataset`'s."""
        return self._core.evaluate(*_arrays.examples(x, y, sample_weight))

    def gradient(
        self,
        x: ArrayLike,
        y: ArrayLike,
        masks: Sequence[ArrayLike] | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> Gradient:
        """The mean loss and its gradient, under the given masks or else as in `evaluate`.

        Parameters
        ----------
        masks : list of L boolean arrays, optional
            Which of each layer's inputs are kept: of shape (inputs,) if `mask_per` is "batch",
            and (rows, inputs) if it is "sample".
        """
        examples = _arrays.examples(x, y, sample_weight)
        loss, (weights, biases) = self._core.gradient(*examples, _arrays.masks(masks))
        return Gradient(loss, tuple(weights), tuple(biases))

    def __repr__(self) -> str:
        names = [name for name in vars(self._options) if name not in ("widths", "dtype")]
        options = "".join(f"{name}={getattr(self, name)!r}, " for name in names)
        return f"Network({list(self.widths)}, {options}dtype={self.dtype.name!r})"


def checked_network(net: Network) -> Network:
    return _arguments.instance("net", net, Network, "an rsgcore.Network")
