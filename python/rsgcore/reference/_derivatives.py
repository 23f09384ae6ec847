"""The twins of a network's derivatives: the chain rule from the input up, in float64."""

import numpy as np
from numpy.typing import ArrayLike

from .._models._gradient import Gradient, gradient_from
from .._models._model import Model
from .._models._network import Network
from .._support import _arrays
from .._support._arrays import Array
from . import _formulas
from ._layers import Extra, Forward, Layers


def _forward(net: Model, x: ArrayLike) -> tuple[Array, Layers, Forward]:
    inputs, layers = np.asarray(_arrays.inputs(x, net._core)), Layers(net, np.dtype(np.float64))
    net._core.architecture.check_inputs(inputs)
    return inputs, layers, layers.forward(layers.standard_x(inputs), layers.keep)


@np.errstate(over="ignore")
def _chain(net: Model, x: ArrayLike, second_order: bool) -> tuple[Array, Array]:
    """The Jacobian, and the Hessian with its last axis empty unless it is asked for."""
    inputs, layers, seen = _forward(net, x)
    axes, wanted = np.eye(inputs.shape[1]), slice(None if second_order else 0)
    first = np.broadcast_to(axes, (len(inputs), *axes.shape))
    second = np.zeros((*first.shape, len(axes[wanted])))

    def pointwise(slope: Array, curvature: Array) -> tuple[Array, Array]:
        square = first[..., None] * first[..., None, wanted]
        both = slope[..., None, None] * second + (curvature + 0 * slope)[..., None, None] * square
        return slope[..., None] * first, both

    def is_log(logs: list[int], values: Array) -> Array:
        return np.isin(np.arange(values.shape[1]), logs)

    slope, logs = 1 / layers.x_scaling.slopes(inputs), is_log(layers.x_scaling.logs, inputs)
    first, second = pointwise(slope, -slope * logs / np.where(logs, inputs, 1))
    if layers.embedding:
        sources, *derivatives = layers.embedding.derivatives(seen.sums[0])
        first, second = first[:, sources], second[:, sources]
        first, second = pointwise(*derivatives)
    for layer, (weights, keep) in enumerate(zip(layers.weights, layers.keep, strict=True)):
        if layer > 0:
            at = seen.sums[layer], seen.values[layer]
            first, second = pointwise(
                1.0 * layers.activation.slope(*at), layers.activation.second_derivative(*at)
            )
        first, second = keep * weights @ first, np.einsum("ou,ruij->roij", keep * weights, second)
    p = _formulas.outputs(net.output, z := seen.logits)
    if net.output == "softmax":  # exp(z - log(sum(exp(z))))
        first = first - np.einsum("ro,roi->ri", p, first)[:, None]
        spread = np.einsum("ro,roij->rij", p, second + first[..., None] * first[..., None, wanted])
        second = second - spread[:, None]
        first, second = pointwise(p, p)
    else:
        formulas = _formulas.POINTWISE[net.output]
        first, second = pointwise(formulas.slope(z, p), formulas.second_derivative(z, p))
    slope, scale = layers.y_scaling.slopes(layers.outputs(z)), layers.y_scaling.scale
    return pointwise(
        slope, slope * is_log(layers.y_scaling.logs, p) * (0 if scale is None else scale)
    )


def jacobian(net: Network, x: ArrayLike) -> Array:
    return _chain(net, x, False)[0]


def hessian(net: Network, x: ArrayLike) -> Array:
    return _chain(net, x, True)[1]


def jvp(net: Network, x: ArrayLike, v: ArrayLike) -> Array:
    product: Array = np.einsum("roi,ri->ro", jacobian(net, x), np.reshape(v, np.shape(x)))
    return product


def vjp(net: Model, x: ArrayLike, u: ArrayLike) -> Array:
    slopes = _chain(net, x, False)[0]
    product: Array = np.einsum("ro,roi->ri", np.reshape(u, slopes.shape[:2]), slopes)
    return product


@np.errstate(over="ignore")
def backward(net: Model, x: ArrayLike, u: ArrayLike) -> Gradient:
    _, layers, seen = _forward(net, x)
    cotangent = np.reshape(u, seen.logits.shape) * layers.y_scaling.slopes(
        layers.outputs(seen.logits)
    )
    errors = _formulas.through_output(net.output, seen.logits, cotangent)
    return gradient_from(
        None, layers.grouped(layers.gradient(seen, errors, Extra())), vjp(net, x, u)
    )
