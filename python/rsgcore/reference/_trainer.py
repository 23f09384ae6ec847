"""Algorithm 3 on whole matrices, with masks multiplied in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _arguments, _arrays
from .._arrays import Array
from .._base_trainer import BaseTrainer, Options
from .._dataset import Dataset, checked_dataset
from .._errors import DivergenceError
from .._network import Network
from ..schedules import Power
from . import _formulas, _streams

# Random numbers are drawn about this many at a time, which keeps NumPy's temporaries in the cache.
_BULK = 1 << 16


def _inside(box: float | None, dtype: np.dtype[Any]) -> Any:
    """The largest number of this type that is inside the box."""
    if box is None or box > float(np.finfo(dtype).max):
        return None
    nearest = dtype.type(box)
    return np.nextafter(nearest, dtype.type(0)) if float(nearest) > box else nearest


class Trainer(BaseTrainer):
    """`rsgcore.Trainer` in NumPy, with the same arguments and methods.

    `threads` is checked but has no effect: NumPy's BLAS has its own setting. Overflowed
    weights are looked for at the end of a call, not in every step, and a box can hide them.
    """

    __slots__ = ("_biases", "_dtype", "_keep", "_limits", "_loss", "_net", "_updates", "_weights")

    def _start(self, net: Network) -> None:
        net._core.architecture.check_options(self._options.compiled())
        self._net = net
        self._loss, self._keep, self._dtype = _formulas.LOSSES[net.loss], net.keep, net.dtype
        self._limits = [_inside(box, net.dtype) for box in net.box]
        self._weights = [w.copy() for w in net.weights]
        self._biases = [b.copy() for b in net.biases]
        self._updates = 0

    def _change_rate(self, options: Options) -> None:
        self._net._core.architecture.check_options(options.compiled())

    @property
    def updates(self) -> int:
        return self._updates

    @property
    def network(self) -> Network:
        self._check_weights()
        return self._net.replace(weights=self._weights, biases=self._biases)

    def run(self, data: Dataset, iterations: int) -> None:
        checked_dataset(data)._core.check_for(self._net._core.architecture)
        if _arguments.integer("iterations", iterations) < 0:
            raise ValueError(f"iterations cannot be negative, but is {iterations}")
        live = data._core.rows()
        shares = self._shares(data, live)
        end = self._updates + iterations
        bulk = max(1, _BULK // (self._mask_rows(self.batch_size) * max(self._net.widths)))
        while self._updates < end:
            steps = range(self._updates + 1, min(self._updates + bulk, end) + 1)
            batches = _streams.batches(self.seed, steps, self.batch_size, len(live))
            for batch, masks in zip(batches, self._draw_masks(steps, self.batch_size), strict=True):
                self._update(*self._rows(data, live[batch]), shares[batch], masks)
        self._check_weights()

    def step(
        self,
        x: ArrayLike,
        y: ArrayLike,
        masks: Sequence[ArrayLike] | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        data, architecture = Dataset(x, y, sample_weight), self._net._core.architecture
        data._core.check_for(architecture)
        live = data._core.rows()
        chosen: list[Array | None]
        if (given := _arrays.masks(masks)) is None:
            (chosen,) = self._draw_masks(range(self._updates + 1, self._updates + 2), len(live))
        else:
            architecture.check_masks(given, len(data))
            chosen = [mask if mask.ndim == 1 else mask[live] for mask in given]
        loss = self._update(*self._rows(data, live), self._shares(data, live), chosen)
        self._check_weights()
        return loss

    def predict(self, x: ArrayLike) -> Array:
        inputs = _arrays.inputs(x)
        self._net._core.architecture.check_inputs(inputs)
        with np.errstate(over="ignore", invalid="ignore"):
            _, logits = self._forward(inputs.astype(self._dtype), self._keep)
            if not (finite := np.isfinite(logits).all(axis=1)).all():
                raise ValueError(f"the result for row {finite.argmin()} of x overflowed")
            return _formulas.outputs(self._net.output, logits)

    def _forward(self, x: Array, factors: Sequence[Any]) -> tuple[list[Array], Array]:
        """Each layer's input, times its factor (a mask, a keep rate or None), and the logits."""
        activation, _ = _formulas.ACTIVATIONS[self._net.activation]
        inputs: list[Array] = []
        z = x
        for weights, biases, factor in zip(self._weights, self._biases, factors, strict=True):
            h = activation(z) if inputs else x
            inputs.append(h if factor is None else h * factor)
            z = inputs[-1] @ weights.T + biases
        return inputs, z

    def _update(self, x: Array, y: Array, shares: Array, masks: list[Array | None]) -> float:
        """One step of Algorithm 3.

        A dropped unit has no value and no error, so the gradient of all its weights is zero.
        """
        _, slope = _formulas.ACTIVATIONS[self._net.activation]
        with np.errstate(over="ignore", invalid="ignore"):
            inputs, logits = self._forward(x, masks)
            losses, error = self._loss(self._net.output, logits, y)
            loss = float(shares @ losses) / len(x)
            if not math.isfinite(loss):
                raise self._diverged(self._updates + 1)
            error *= shares[:, None] / len(x)
            for layer, rate in reversed(list(enumerate(self._rates()))):
                weights, mask, limit = self._weights[layer], masks[layer], self._limits[layer]
                step = rate * error
                if layer > 0:
                    error = (error @ weights) * slope(inputs[layer])
                    error = error if mask is None else error * mask
                weights -= step.T @ inputs[layer]
                if self._net.bias:
                    self._biases[layer] -= step.sum(axis=0)
                if limit is not None:
                    np.clip(weights, -limit, limit, out=weights)
        self._updates += 1
        return loss

    def _rates(self) -> list[float]:
        rate, schedule = self.learning_rate, self.schedule
        factor = (self._updates + 1) ** -schedule.exponent if isinstance(schedule, Power) else 1
        rates = rate if isinstance(rate, tuple) else (rate,) * len(self._weights)
        return [each * factor for each in rates]

    def _mask_rows(self, rows: int) -> int:
        return rows if self._net.mask_per == "sample" else 1

    def _draw_masks(self, steps: range, rows: int) -> list[list[Array | None]]:
        """For each step, each layer's mask, or None where nothing is dropped."""
        layers = [
            _streams.masks(self.seed, steps, layer, self._mask_rows(rows), units, keep)
            if keep < 1
            else [None] * len(steps)
            for layer, (units, keep) in enumerate(zip(self._net.widths, self._keep, strict=False))
        ]
        return [list(masks) for masks in zip(*layers, strict=True)]

    def _rows(self, data: Dataset, rows: Array) -> tuple[Array, Array]:
        y, outputs = data._y[rows], self._net.widths[-1]
        if y.ndim == 1:
            y = y[:, None] if outputs == 1 else y[:, None] == np.arange(outputs)
        return data._x[rows].astype(self._dtype, copy=False), y.astype(self._dtype, copy=False)

    def _shares(self, data: Dataset, live: Array) -> Array:
        """Each of these rows' weight over their mean weight."""
        if data._weight is None:
            return np.ones(len(live), self._dtype)
        weight = data._weight[live].astype(np.float64)
        weight /= weight.max()  # so that the mean cannot overflow
        shares: Array = (weight / weight.mean()).astype(self._dtype)
        return shares

    def _check_weights(self) -> None:
        if not all(np.isfinite(array).all() for array in self._weights + self._biases):
            raise self._diverged(self._updates)

    def _diverged(self, iteration: int) -> DivergenceError:
        message = f"training diverged at iteration {iteration}: lower learning_rate"
        return DivergenceError(message, iteration)
