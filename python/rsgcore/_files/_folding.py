"""Prediction as plain layers."""

from typing import Any, TypeAlias

import numpy as np

from .._support._arrays import Array

Model: TypeAlias = Any  # a network or an autoencoder, whose classes import this package

# A shift of this many times its scale takes three of float32's seven digits.
_FAR = 1024


def _matrices(model: Model) -> list[Array]:
    return [*model.weights, model.weights[0].T] if _tied(model) else list(model.weights)


def _tied(model: Model) -> bool:
    return len(model.weights) < len(model.biases)


def output_scaling(model: Model) -> tuple[Array | None, Array | None]:
    return (model.x_shift, model.x_scale) if _tied(model) else (model.y_shift, model.y_scale)


def output_logs(model: Model) -> tuple[int, ...]:
    return tuple(model.log_x if _tied(model) else model.log_y)


def far_inputs(model: Model) -> Array:
    """Which inputs have an effect, and a mean that is far larger than their spread."""
    return _far(model.x_shift, model.x_scale, model.weights[0].T[: model._core.architecture.inputs])


def _far(shift: Array | None, scale: Array | None, weights: Array) -> Array:
    if shift is None or scale is None:
        return np.zeros(len(weights), bool)
    far: Array = weights.any(axis=1) & (abs(shift) / _FAR > scale)
    return far


def folded_dtype(model: Model) -> np.dtype[Any]:
    """The type in which `folded_layers` keeps the digits of the predictions."""
    far_outputs = _far(*output_scaling(model), _matrices(model)[-1])
    return np.dtype(np.float64) if far_inputs(model).any() or far_outputs.any() else model.dtype


def plain_layers(model: Model) -> list[tuple[Array, Array]]:
    """Weights and biases in float64, with the keep rates and the scale of x folded in.

    Behind an embedding, the first layer takes the features of `plain_embedding` instead.
    """
    matrices = _matrices(model)
    keeps = [layer.keep for layer in model._core.architecture.layers]
    weights = [
        keep * matrix.astype(np.float64) for keep, matrix in zip(keeps, matrices, strict=True)
    ]
    biases = [bias.astype(np.float64) for bias in model.biases]
    if model.embedding_weights:
        weights[0] *= model.embedding_weights[1]
    elif model.x_scale is not None:
        weights[0] /= model.x_scale
    return list(zip(weights, biases, strict=True))


def plain_embedding(model: Model) -> list[tuple[Array, Array]]:
    """For each embedded column, its knots in standard units and its functions' values at them.

    The values are of (knots, size), and come before the gains. All is in float64.
    """
    found, embedding = [], model.embedding
    parts = embedding.columns, embedding.knots, model.embedding_weights[0].astype(np.float64)
    for column, given, rises in zip(*parts, strict=True):
        knots = np.log(given) if column in model.log_x else given
        if model.x_scale is not None:
            knots = (knots - model.x_shift[column]) * (1 / model.x_scale[column])
        values = np.cumsum(np.pad(rises[: len(knots) - 1], ((1, 0), (0, 0))), axis=0)
        found.append((knots, values - values.mean(axis=0)))
    return found


def folded_layers(model: Model) -> list[tuple[Array, Array]]:
    """With the shift of x and the scaling of the outputs folded in too."""
    model._core.architecture.refuse_embedding("a list of plain layers")
    layers = plain_layers(model)
    if model.x_shift is not None:
        weights, biases = layers[0]
        layers[0] = weights, biases - (weights * model.x_shift).sum(axis=1)
    shift, scale = output_scaling(model)
    if shift is not None and scale is not None:
        weights, biases = layers[-1]
        layers[-1] = weights * scale[:, None], biases * scale + shift
    return layers


def narrowed(values: Array, dtype: np.dtype[Any]) -> Array:
    with np.errstate(over="ignore"):
        result = values.astype(dtype, order="C")
    if not np.isfinite(result).all():
        raise ValueError(
            f"with the scaling folded in, a weight is too large for {dtype.name}: "
            'export replace(dtype="float64")'
        )
    return result
