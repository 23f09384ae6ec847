"""Losses against their definitions, and gradients against finite differences."""

import numpy as np
import pytest
from scipy import special

import rsgcore as rsg
from support import ACTIVATIONS, OBJECTIVES, assert_close, examples, network, random_masks

HIDDEN = {
    "sigmoid": special.expit,
    "tanh": np.tanh,
    "relu": lambda z: np.where(z > 0, z, 0),
    "leaky_relu": lambda z: np.where(z > 0, z, z / 100),
    "linear": lambda z: z,
}
OUTPUT = {**HIDDEN, "softmax": lambda z: special.softmax(z, axis=1)}


def defined_loss(net, arrays, x, y, factors, weight=None):
    """The loss as the documentation defines it, sharing nothing with the core or the reference."""
    depth, h = len(net.weights), x
    for w, b, factor in zip(arrays[:depth], arrays[depth:], factors, strict=True):
        z = (h * factor) @ w.T + b
        h = HIDDEN[net.activation](z)
    p = OUTPUT[net.output](z)
    if y.ndim == 1:
        y = np.eye(z.shape[1])[y] if z.shape[1] > 1 else y[:, None]
    if net.loss == "squared":
        each = ((y - p) ** 2).sum(axis=1)
    elif net.loss == "log":
        each = -(y * np.log(p) + (net.output == "sigmoid") * (1 - y) * np.log1p(-p)).sum(axis=1)
    elif z.shape[1] == 1:
        each = np.maximum(0, 1 - (2 * y - 1) * z)[:, 0]
    else:
        each = [max(0, 1 + f[t == 0].max() - f[t == 1][0]) for f, t in zip(z, y, strict=True)]
    return np.average(each, weights=weight)


def assert_matches_finite_differences(net, x, y, masks, weight=None):
    arrays = [array.copy() for array in net.weights + net.biases]

    def loss():
        return defined_loss(net, arrays, x, y, masks or net.keep, weight)

    gradient = net.gradient(x, y, masks, sample_weight=weight)
    assert gradient.loss == pytest.approx(loss(), rel=1e-13)
    step = 1e-6
    for array, computed in zip(arrays, gradient.weights + gradient.biases, strict=True):
        expected = np.empty_like(array)
        for index, value in np.ndenumerate(array.copy()):
            array[index] = value + step
            above = loss()
            array[index] = value - step
            expected[index] = (above - loss()) / (2 * step)
            array[index] = value
        # Rounding in the differences is about eps * loss / step.
        np.testing.assert_allclose(computed, expected, rtol=0, atol=4e-9 * max(1, gradient.loss))
    assert np.abs(gradient.weights[0]).max() > 1e-4


@pytest.mark.parametrize("masking", [None, "batch", "sample"])
@pytest.mark.parametrize(("output", "loss"), OBJECTIVES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradient_equals_finite_differences(isa, activation, output, loss, masking):
    net = network(
        [4, 7, 6, 5],
        activation=activation,
        output=output,
        loss=loss,
        keep=[0.9, 0.6, 0.8],
        mask_per=masking or "batch",
        dtype="float64",
    )
    assert_matches_finite_differences(net, *examples(net, 9), masking and random_masks(net, 9))


@pytest.mark.parametrize(("output", "loss"), OBJECTIVES[:4])
def test_gradient_with_one_output_and_one_layer(isa, output, loss):
    net = network([5, 1], output=output, loss=loss, dtype="float64")
    assert_matches_finite_differences(net, *examples(net, 9), None)


@pytest.mark.parametrize(("output", "loss"), [pair for pair in OBJECTIVES if "hinge" not in pair])
def test_gradient_with_soft_targets_and_sample_weights(isa, output, loss):
    net = network([3, 4, 3], output=output, loss=loss, mask_per="sample", dtype="float64")
    rng = np.random.default_rng(0)
    weight = rng.random(9) * (np.arange(9) % 4 > 0)
    x, _ = examples(net, 9)
    assert_matches_finite_differences(net, x, rng.random((9, 3)), random_masks(net, 9), weight)


@pytest.mark.parametrize("mask_per", ["batch", "sample"])
def test_gradient_over_several_chunks_of_rows(mask_per):
    net = network([3, 4, 3], activation="tanh", mask_per=mask_per, dtype="float64")
    assert_matches_finite_differences(net, *examples(net, 700), random_masks(net, 700))


@pytest.mark.parametrize(("output", "loss"), OBJECTIVES)
def test_evaluate_is_the_loss_with_inputs_scaled_by_keep(isa, output, loss):
    net = network([9, 20, 37], output=output, loss=loss, keep=[0.8, 0.5], dtype="float64")
    x, y = examples(net, 500)
    expected = defined_loss(net, net.weights + net.biases, x, y, net.keep)
    assert net.evaluate(x, y) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_log_loss_is_exact_where_the_output_saturates(isa, output, dtype):
    net = rsg.Network([2, 2], output=output, loss="log", dtype=dtype).replace(weights=[np.eye(2)])
    gradient = net.gradient([[1000, -1000]], [1])
    assert gradient.loss == 2000
    assert_close(gradient.biases[0], np.array([1, -1], dtype))


def test_a_tie_in_the_hinge_loss_goes_to_the_first_wrong_class(isa):
    net = rsg.Network([1, 20], output="linear", loss="hinge").replace(weights=[np.zeros((20, 1))])
    assert net.gradient([[1]], [0]).biases[0].tolist() == [-1, 1] + [0] * 18


def test_hinge_targets_of_zero_read_as_minus_one():
    net = network([3, 1], output="linear", loss="hinge")
    x, y = examples(net, 8)
    assert net.evaluate(x, y) == net.evaluate(x, 2 * y - 1)
