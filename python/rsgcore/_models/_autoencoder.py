"""The denoising autoencoder."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._support import _arguments, _arrays
from .._support._arrays import Array
from ._model import Model, dtype_name, unless_infinite


class Autoencoder(Model):
    """The tied-weight denoising autoencoder of Algorithm 2.

    It reconstructs x as ``output(W.T @ activation(W @ (x * mask) + b) + c)``, with a mask for each
    row, under the squared loss. It trains like a `Network`, with no `y`. Its `weights` are
    ``(W,)`` and its `biases` are ``(b, c)``. It never changes, so threads may share it.

    Parameters
    ----------
    visible, hidden : int
        The number of inputs, and of units in the code.
    keep : float
        The probability that an input is kept: the paper's denoising rate.
    box, max_norm : float, optional
        The limit on each weight's size, or on the norm of each row of W.
    activation, output, bias, dtype, seed, metadata
        As for `Network`. Inputs outside [0, 1] need ``output="linear"``.
    """

    __slots__ = ()

    @_arguments.lists_its_options
    def __init__(
        self,
        visible: int,
        hidden: int,
        *,
        keep: float = 1.0,
        box: float | None = None,
        max_norm: float | None = None,
        activation: str = "sigmoid",
        output: str = "sigmoid",
        bias: bool = True,
        dtype: DTypeLike = "float32",
        seed: int | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(
            seed,
            metadata,
            visible=visible,
            hidden=hidden,
            activation=activation,
            output=output,
            keep=keep,
            box=box,
            max_norm=max_norm,
            bias=bias,
            dtype=dtype,
        )

    @staticmethod
    def _plain(arguments: dict[str, Any]) -> dict[str, Any]:
        return {
            "visible": _arguments.integer("visible", arguments["visible"]),
            "hidden": _arguments.integer("hidden", arguments["hidden"]),
            "activation": _arguments.text("activation", arguments["activation"]),
            "output": _arguments.text("output", arguments["output"]),
            "keep": _arguments.number("keep", arguments["keep"]),
            "box": _arguments.optional("box", arguments["box"], _arguments.number),
            "max_norm": _arguments.optional("max_norm", arguments["max_norm"], _arguments.number),
            "bias": _arguments.flag("bias", arguments["bias"]),
            "dtype": dtype_name(arguments["dtype"]),
        }

    @staticmethod
    def _architecture(plain: dict[str, Any]) -> _core.Architecture:
        return _core.Architecture.autoencoder(*plain.values())

    @property
    def visible(self) -> int:
        return int(self._template.arguments["visible"])

    @property
    def hidden(self) -> int:
        return int(self._template.arguments["hidden"])

    @property
    def keep(self) -> float:
        return self._core.architecture.layers[0].keep

    @property
    def box(self) -> float | None:
        return unless_infinite(self._core.architecture.layers[0].box)

    @property
    def max_norm(self) -> float | None:
        return unless_infinite(self._core.architecture.layers[0].max_norm)

    def encode(self, x: ArrayLike) -> Array:
        """The codes, of shape (rows, hidden), with the inputs scaled by the keep rate."""
        return self._core.transform(_arrays.inputs(x, self._core), 0)

    def reconstruct(self, x: ArrayLike) -> Array:
        """The codes, decoded again: an array of (rows, visible)."""
        return self._predictor.predict(_arrays.inputs(x, self._core))
