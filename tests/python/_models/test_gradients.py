"""Losses against their definitions, and gradients against finite differences."""

import numpy as np
import pytest

import rsgcore as rsg
from definitions import assert_matches_finite_differences, defined_loss
from support import (
    ACTIVATIONS,
    MASKS,
    OBJECTIVES,
    assert_close,
    autoencoder,
    examples,
    network,
    random_masks,
)


@pytest.mark.parametrize("masking", [None, *MASKS])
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


@pytest.mark.parametrize("mask_per", MASKS)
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


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("output", ["sigmoid", "linear", "softmax"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_an_autoencoders_gradient_equals_finite_differences(isa, activation, output, masked):
    net = autoencoder(7, 5, activation=activation, output=output, keep=0.7, dtype="float64")
    x, _ = examples(net, 9)
    assert_matches_finite_differences(
        net, x, None, random_masks(net, 9) if masked else None, np.arange(9) % 4
    )


@pytest.mark.parametrize(("output", "loss"), OBJECTIVES[::2])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("widths", [[4, 3], [5, 19, 6, 3]])
def test_the_jacobian_equals_finite_differences(isa, widths, activation, output, loss):
    net = network(
        widths, activation=activation, output=output, loss=loss, keep=0.8, dtype="float64"
    )
    x, _ = examples(net, 7)
    steps = 1e-6 * np.eye(widths[0])
    expected = (
        np.stack([net.predict(x + step) - net.predict(x - step) for step in steps], axis=2) / 2e-6
    )
    np.testing.assert_allclose(net.jacobian(x), expected, rtol=0, atol=4e-9, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("widths", "output"), [([130, 300, 49, 17], "softmax"), ([1, 530, 1], "sigmoid")]
)
def test_a_large_jacobian_equals_the_references_whatever_rows_are_beside_it(
    isa, widths, output, dtype
):
    net = network(widths, activation="tanh", output=output, keep=0.9, dtype=dtype)
    x, _ = examples(net, 300)
    jacobian = net.jacobian(x)
    assert_close(jacobian, rsg.reference.jacobian(net, x).astype(dtype))
    assert net.jacobian(x[299:]).tobytes() == jacobian[299].tobytes()
    assert net.jacobian(x[:0]).shape == (0, widths[-1], widths[0])
