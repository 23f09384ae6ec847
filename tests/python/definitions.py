"""The objectives as the documentation defines them, with no derivative taken by hand."""

import numpy as np
import pytest
from scipy import special

import rsgcore as rsg
from rsgcore.reference import _formulas

# test_activations.py holds these to SciPy, PyTorch and ONNX Runtime.
HIDDEN = {name: twin.value for name, twin in _formulas.ACTIVATIONS.items()}
OUTPUT = {
    "sigmoid": special.expit,
    "linear": lambda z: z,
    "exp": np.exp,
    "softmax": lambda z: special.softmax(z, axis=1),
}


def layer_inputs(net, arrays, x, factors):
    """Each layer's input times its factor, and at the end the logits."""
    inputs, sums = inputs_and_sums(net, arrays, x, factors)
    return [*inputs, sums[-1]]


def inputs_and_sums(net, arrays, x, factors):
    weights, biases = list(arrays[: len(net.weights)]), arrays[len(net.weights) :]
    if isinstance(net, rsg.Autoencoder):
        weights, factors = [weights[0], weights[0].T], [factors[0], 1]
    inputs, sums, h = [], [], x
    for w, b, factor in zip(weights, biases, factors, strict=True):
        if np.ndim(factor) == 3:
            inputs.append(h)
            z = np.array([(w * mask) @ row for mask, row in zip(factor, h, strict=True)]) + b
        else:
            inputs.append(h * factor)
            z = inputs[-1] @ w.T + b
        sums.append(z)
        h = HIDDEN[net.activation](z)
    return inputs, sums


def defined_loss(net, arrays, x, y, factors, weight=None):
    z = layer_inputs(net, arrays, x, factors)[-1]
    p = OUTPUT[net.output](z)
    y = x if y is None else y
    if y.ndim == 1:
        y = np.eye(z.shape[1])[y] if z.shape[1] > 1 else y[:, None]
    if net.loss == "squared":
        each = ((y - p) ** 2).sum(axis=1)
    elif net.loss == "log":
        each = -(y * np.log(p) + (net.output == "sigmoid") * (1 - y) * np.log1p(-p)).sum(axis=1)
    elif net.loss == "poisson":
        each = special.kl_div(y, p).sum(axis=1)
    elif net.loss == "absolute":
        each = np.abs(y - p).sum(axis=1)
    elif net.loss == "huber" or isinstance(net.loss, rsg.losses.Huber):
        each = special.huber(getattr(net.loss, "delta", 1), y - p).sum(axis=1)
    elif isinstance(net.loss, rsg.losses.Quantile):
        levels = np.array(net.loss.levels)
        each = np.where(y > p, levels * (y - p), (1 - levels) * (p - y)).sum(axis=1)
    elif z.shape[1] == 1:
        each = np.maximum(0, 1 - (2 * y - 1) * z)[:, 0]
    else:
        each = [max(0, 1 + f[t == 0].max() - f[t == 1][0]) for f, t in zip(z, y, strict=True)]
    return np.average(each, weights=weight)


def differences(function, arrays, step=1e-6):
    """Central differences of a function of no arguments, by each element of `arrays`."""
    slopes = [np.empty_like(array) for array in arrays]
    for array, slope in zip(arrays, slopes, strict=True):
        for index, value in np.ndenumerate(array.copy()):
            array[index] = value + step
            above = function()
            array[index] = value - step
            slope[index] = (above - function()) / (2 * step)
            array[index] = value
    return slopes


def assert_matches_finite_differences(net, x, y, masks, weight=None):
    arrays = [array.copy() for array in net.weights + net.biases]

    def loss():
        return defined_loss(net, arrays, x, y, masks or np.atleast_1d(net.keep), weight)

    gradient = net.gradient(x, y, masks, sample_weight=weight)
    assert gradient.loss == pytest.approx(loss(), rel=1e-13)
    for computed, expected in zip(
        gradient.weights + gradient.biases, differences(loss, arrays), strict=True
    ):
        # Rounding in the differences is about eps * loss / step.
        np.testing.assert_allclose(computed, expected, rtol=0, atol=4e-9 * max(1, gradient.loss))
    assert np.abs(gradient.weights[0]).max() > 1e-4
