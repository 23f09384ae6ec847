"""A model's own copy of its weights, and the passes through them, with masks multiplied in."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from .._models._autoencoder import Autoencoder
from .._models._model import Model
from .._models._network import Network
from .._support._arrays import Array
from . import _formulas, _streams
from ._embedding import EmbeddingStage

# What a layer's inputs are multiplied by: None, a keep rate, or a mask for the units. Or a mask
# for the weights, which has three dimensions.
Mask = Any

# A layer's share of a gradient: its weights', if it has its own, and its biases'. Or an
# embedding's, as layer -1: its rises' and its gains'.
Slopes = tuple[Array | None, Array]
EMBEDDING = -1


def _inside(box: float, dtype: np.dtype[Any]) -> Any:
    """The largest number of this type that is inside the box."""
    if box > float(np.finfo(dtype).max):
        return None
    nearest = dtype.type(box)
    return np.nextafter(nearest, dtype.type(0)) if float(nearest) > box else nearest


class Scaling:
    """From the user's units to standard ones, and back."""

    def __init__(self, shift: Any, scale: Any, logs: Sequence[int], xp: ModuleType) -> None:
        self.shift, self.scale = (
            None if part is None else xp.asarray(part) for part in (shift, scale)
        )
        self.logs = list(logs)

    def to_standard(self, values: Array) -> Array:
        if self.logs:
            values = values.astype(np.float64)
            values[:, self.logs] = np.log(values[:, self.logs])
        return values if self.scale is None else (values - self.shift) / self.scale

    def to_user(self, values: Array) -> Array:
        values = values if self.scale is None else values * self.scale + self.shift
        if self.logs:
            values[:, self.logs] = np.exp(values[:, self.logs])
        return values

    def slopes(self, values: Array) -> Array:
        """The derivative of each of the user's values by its standard one."""
        slopes: Array = np.ones_like(values, np.float64) * (1 if self.scale is None else self.scale)
        slopes[:, self.logs] *= values[:, self.logs]
        return slopes


def masked(values: Array, mask: Mask) -> Array:
    return values if mask is None or np.ndim(mask) == 3 else values * mask


def up(inputs: Array, weights: Array, mask: Mask) -> Array:
    """Masked inputs times weights."""
    result: Array = (
        np.einsum("ri,roi->ro", inputs, weights * mask)
        if np.ndim(mask) == 3
        else inputs @ weights.T
    )
    return result


def down(errors: Array, weights: Array, mask: Mask) -> Array:
    """The errors of a layer's inputs, before their mask."""
    if np.ndim(mask) == 3:
        result: Array = np.einsum("ro,roi->ri", errors, weights * mask)
        return result
    return masked(errors @ weights, mask)


def outer(errors: Array, inputs: Array, mask: Mask) -> Array:
    """The weights' gradient, from masked inputs."""
    result: Array = (
        np.einsum("ro,ri,roi->oi", errors, inputs, mask)
        if np.ndim(mask) == 3
        else errors.T @ inputs
    )
    return result


@dataclasses.dataclass
class Forward:
    """Each layer's inputs: before the activation, after it, and masked. And the logits."""

    masks: Sequence[Mask]
    sums: list[Array]
    values: list[Array]
    inputs: list[Array]
    logits: Array


@dataclasses.dataclass
class Extra:
    """What tangents add, by layer: to the weights' gradient, and to its inputs' errors."""

    weights: dict[int, Array] = dataclasses.field(default_factory=dict)
    errors: dict[int, Array] = dataclasses.field(default_factory=dict)


class Layers:
    """An autoencoder is two layers, of which the second has a transposed view of the weights."""

    def __init__(self, net: Model, dtype: np.dtype[Any], xp: ModuleType = np) -> None:
        layers = net._core.architecture.layers
        self.xp = xp
        self.dtype, self.output, self.bias = dtype, net.output, net.bias
        self.tied = isinstance(net, Autoencoder)
        self.mask_per: str = getattr(net, "mask_per", "sample")
        self.matrices = [xp.asarray(w.astype(dtype)) for w in net.weights]
        self.weights = self.matrices + [self.matrices[0].T] * self.tied
        self.biases = [xp.asarray(b.astype(dtype)) for b in net.biases]
        self.x_scaling = Scaling(net.x_shift, net.x_scale, net.log_x, xp)
        own = Scaling(net.y_shift, net.y_scale, net.log_y, xp)
        self.y_scaling = self.x_scaling if self.tied else own
        self.embedding, self._net = None, net
        self.learnt = [xp.asarray(array.astype(dtype)) for array in net.embedding_weights]
        if isinstance(net, Network) and net.embedding:
            self.embedding = EmbeddingStage(net.embedding, self.learnt, self.standard_x, xp)
        self.keep = [layer.keep for layer in layers]
        self.activation = _formulas.ACTIVATIONS[net.activation]
        self._loss = _formulas.loss_function(net.loss)
        self._limits = [_inside(layer.box, net.dtype) for layer in layers]
        self._max_norms = [layer.max_norm for layer in layers]

    def factors(self, option: str, layer: int) -> tuple[float, float]:
        """The "rate_factors" or "decay_factors" of a layer's two arrays."""
        given = getattr(self._net, option, {})
        first, second = ("rises", "gains") if layer == EMBEDDING else ("weights", "biases")
        return (
            given.get(f"{first}.{layer}", given.get(first, 1)),
            given.get(f"{second}.{layer}", given.get(second, int(option == "rate_factors"))),
        )

    def arrays_of(self, layer: int) -> Sequence[Array]:
        return self.learnt if layer == EMBEDDING else (self.weights[layer], self.biases[layer])

    def upload(self, array: Array | None) -> Array | None:
        return None if array is None else self.xp.asarray(array)

    def download(self, array: Array) -> Array:
        """As a NumPy array. From a GPU, this waits for the work that is queued."""
        return array if self.xp is np else self.xp.asnumpy(array)

    def standard_x(self, x: Array) -> Array:
        return self.x_scaling.to_standard(x).astype(self.dtype, copy=False)

    def standard_y(self, y: Array) -> Array:
        return self.y_scaling.to_standard(y).astype(self.dtype, copy=False)

    def outputs(self, logits: Array) -> Array:
        """In the user's units."""
        return self.y_scaling.to_user(_formulas.outputs(self.output, logits))

    def draw_masks(
        self, seed: int, steps: range, rows: int, per_row: bool = False
    ) -> list[list[Mask]]:
        """For each step, each layer's mask, or None where nothing is dropped."""
        rows = 1 if self.mask_per == "batch" and not per_row else rows
        layers: list[Any] = []
        for layer, (weights, keep) in enumerate(zip(self.weights, self.keep, strict=True)):
            if keep == 1:
                layers.append([None] * len(steps))
                continue
            if self.mask_per == "weight":
                drawn = _streams.weight_masks(seed, steps, layer, rows, weights.shape, keep)
            else:
                drawn = _streams.masks(seed, steps, layer, rows, weights.shape[1], keep)
            layers.append(self.xp.asarray(drawn))
        return [list(masks) for masks in zip(*layers, strict=True)]

    def forward(self, x: Array, masks: Sequence[Mask]) -> Forward:
        seen = Forward(masks, [], [], [], x)
        x = self.embedding.values(x) if self.embedding else x
        for weights, biases, mask in zip(self.weights, self.biases, masks, strict=True):
            seen.sums.append(seen.logits)
            seen.values.append(self.activation.value(seen.logits) if seen.values else x)
            seen.inputs.append(masked(seen.values[-1], mask))
            seen.logits = up(seen.inputs[-1], weights, mask) + biases
        return seen

    def slope(self, seen: Forward, layer: int) -> Array:
        """Of the activation that gave a layer's inputs."""
        return self.activation.slope(seen.sums[layer], seen.values[layer])

    def score(
        self, seen: Forward, y: Array, shares: Array, skips_missing: bool = False
    ) -> tuple[Array, Array]:
        """The summed loss, left on its device, and the mean loss's derivative by the logits."""
        logits = seen.logits
        if skips_missing:  # at these values, each loss that may skip has no slope and is zero
            missing = np.isnan(y)
            logits = np.where(missing, 0 if self.output == "linear" else -1e4, logits).astype(
                y.dtype
            )
            y = np.where(missing, 0, y).astype(y.dtype)
        losses, errors = self._loss(self.output, logits, y)
        errors *= shares[:, None] / len(y)
        return shares @ losses, errors

    def backward(
        self,
        seen: Forward,
        errors: Array,
        rates: Sequence[float],
        extra: Extra,
        sequential: bool = False,
    ) -> Iterator[tuple[int, Slopes]]:
        """Each layer's gradient times its rate, from the last layer down.

        The caller may move a layer as soon as it comes. Only if `sequential` do the errors then
        pass through the new weights.
        """
        decoding = None
        for layer in reversed(range(len(self.weights))):
            step = rates[layer] * errors
            weights = outer(step, seen.inputs[layer], seen.masks[layer])
            if layer in extra.weights:
                weights += rates[layer] * extra.weights[layer]
            if decoding is not None:
                weights += decoding.T
            decoding = weights if self.tied and layer == 1 else None
            slopes = weights if decoding is None else None, step.sum(axis=0) * self.bias
            if sequential:
                yield layer, slopes
            if layer > 0:
                errors = down(errors, self.weights[layer], seen.masks[layer])
                errors = errors * self.slope(seen, layer)
                errors = errors + extra.errors[layer] if layer in extra.errors else errors
            elif self.embedding:
                errors = down(rates[0] * errors, self.weights[0], seen.masks[0])
            if not sequential:
                yield layer, slopes
        if self.embedding:
            yield EMBEDDING, self.embedding.gradient(seen.sums[0], errors)

    def gradient(self, seen: Forward, errors: Array, extra: Extra) -> list[Array]:
        """From the logits' errors, the derivative by `matrices + biases + learnt`."""
        found = dict(self.backward(seen, errors, [1] * len(self.keep), extra))
        learnt, layers = found.pop(EMBEDDING, ()), [*found.values()][::-1]
        parts = [w for w, _ in layers] + [b for _, b in layers] + [*learnt]
        return [part for part in parts if part is not None]

    def grouped(self, parts: list[Array]) -> tuple[list[Array], list[Array], list[Array]]:
        """Those arrays as the three lists that they are."""
        matrices, end = len(self.matrices), len(self.matrices) + len(self.biases)
        return parts[:matrices], parts[matrices:end], parts[end:]

    def project(self, layer: int) -> None:
        weights, limit, max_norm = self.weights[layer], self._limits[layer], self._max_norms[layer]
        if limit is not None:
            np.clip(weights, -limit, limit, out=weights)
        if math.isfinite(max_norm):
            norms = np.sqrt(np.square(weights, dtype=np.float64).sum(axis=1, keepdims=True))
            weights *= max_norm / np.maximum(norms, max_norm)
