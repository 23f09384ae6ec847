"""Prediction as plain layers."""

import numpy as np

from .._arrays import Array
from .._model import Model

LEAK = 0.01  # the leaky ReLU's slope


def plain_layers(model: Model) -> list[tuple[Array, Array]]:
    """Weights and biases in float64, with all folded in but the shift of x."""
    tied = len(model.weights) < len(model.biases)
    matrices = [*model.weights, model.weights[0].T] if tied else model.weights
    keeps = [layer.keep for layer in model._core.architecture.layers]
    weights = [
        keep * matrix.astype(np.float64) for keep, matrix in zip(keeps, matrices, strict=True)
    ]
    biases = [bias.astype(np.float64) for bias in model.biases]
    if model.x_scale is not None:
        weights[0] /= model.x_scale
    shift, scale = (model.x_shift, model.x_scale) if tied else (model.y_shift, model.y_scale)
    if shift is not None and scale is not None:
        weights[-1] *= scale[:, None]
        biases[-1] = biases[-1] * scale + shift
    return list(zip(weights, biases, strict=True))


def folded_layers(model: Model) -> list[tuple[Array, Array]]:
    """With the shift of x folded in too."""
    layers = plain_layers(model)
    if model.x_shift is not None:
        weights, biases = layers[0]
        layers[0] = weights, biases - (weights * model.x_shift).sum(axis=1)
    return layers


def narrowed(values: Array, model: Model) -> Array:
    with np.errstate(over="ignore"):
        result = values.astype(model.dtype, order="C")
    if not np.isfinite(result).all():
        raise ValueError(
            f"with the scaling folded in, a weight is too large for {model.dtype.name}: "
            'export replace(dtype="float64")'
        )
    return result
