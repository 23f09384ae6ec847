"""The Jacobian penalty against finite differences of its definition."""

import numpy as np
import pytest

import rsgcore as rsg
from definitions import differences, inputs_and_sums, layer_inputs
from rsgcore.reference import _formulas, _streams
from support import (
    ACTIVATIONS,
    MASKS,
    autoencoder,
    bits,
    examples,
    network,
    parameters,
    random_masks,
    trained,
)


def hidden_jacobians(net, arrays, x, masks):
    """Each row's J as a whole matrix."""
    inputs, sums = inputs_and_sums(net, arrays, x, masks)
    twin = _formulas.ACTIVATIONS[net.activation]
    masks = [*masks, 1]
    chain = np.eye(x.shape[1])
    for layer, h in enumerate(inputs):
        if layer > 0:
            below = masks[layer - 1] if np.ndim(masks[layer - 1]) == 3 else 1
            slopes = twin.slope(sums[layer - 1], twin.value(sums[layer - 1]))
            chain = slopes[:, :, None] * ((arrays[layer - 1] * below) @ chain)
        if np.ndim(masks[layer]) < 3:
            chain = np.broadcast_to(masks[layer], h.shape)[:, :, None] * chain
    return chain


def penalty_gradient(net, x, y, masks, weight=None, **options):
    """What a penalty of strength 1 adds to a step of rate 1."""
    moved = []
    for strength in (0, 1):
        trainer = rsg.Trainer(net, learning_rate=1, jacobian_penalty=strength, **options)
        trainer.step(x, y, masks, sample_weight=weight)
        moved.append(parameters(trainer.network))
    return moved[0] - moved[1]


def model(kind, activation):
    options = {"activation": activation, "dtype": "float64"}
    return (
        autoencoder(4, 6, **options)
        if kind == "tied"
        else network([4, 7, 6, 5, 3], mask_per=kind, **options)
    )


@pytest.mark.parametrize("kind", [*MASKS, "tied"])
def test_the_matrices_of_these_tests_are_the_last_hidden_layers_jacobian(kind):
    net = model(kind, "tanh")
    (x, _), masks, arrays = examples(net, 5), random_masks(net, 5), net.weights + net.biases
    columns = [
        layer_inputs(net, arrays, x + step, masks)[-2]
        - layer_inputs(net, arrays, x - step, masks)[-2]
        for step in 1e-6 * np.eye(4)
    ]
    np.testing.assert_allclose(
        hidden_jacobians(net, arrays, x, masks), np.stack(columns, axis=2) / 2e-6, atol=4e-9
    )


@pytest.mark.parametrize("probes", ["exact", 1, 3])
@pytest.mark.parametrize("kind", [*MASKS, "tied"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_penaltys_gradient_equals_finite_differences(isa, activation, kind, probes):
    net = model(kind, activation)
    (x, y), masks, weight = examples(net, 5), random_masks(net, 5, keep=0.8), np.arange(1, 6)
    arrays = [array.copy() for array in net.weights + net.biases]
    vectors = np.eye(4)
    if probes != "exact":
        vectors = (
            np.stack([_streams.signs(7, 1, n, 5, 4) for n in range(probes)], axis=2) / probes**0.5
        )

    def penalty():
        squares = np.square(hidden_jacobians(net, arrays, x, masks) @ vectors).sum(axis=(1, 2))
        return np.average(np.sqrt(squares + 1e-12), weights=weight)

    expected = np.concatenate([slope.ravel() for slope in differences(penalty, arrays)])
    computed = penalty_gradient(net, x, y, masks, weight, jacobian_probes=probes, seed=7)
    np.testing.assert_allclose(computed, expected, rtol=0, atol=4e-9 * max(1, penalty()))
    assert np.abs(expected).max() > 0.01


def test_many_probes_come_near_the_exact_gradient():
    net = network([200, 6, 3], activation="tanh", dtype="float64")
    x, y = examples(net, 4)
    exact = penalty_gradient(net, x, y, None, jacobian_probes="exact")
    near = penalty_gradient(net, x, y, None, jacobian_probes=20_000, seed=0)
    spread = (200 / 4 / 20_000) ** 0.5  # the root of the inputs over the rows and the probes
    assert np.linalg.norm(near - exact) < 2 * spread * np.linalg.norm(exact)


@pytest.mark.parametrize("probes", [1, "exact"])
def test_a_jacobian_of_zero_adds_nothing(probes):
    net = network([3, 4, 2])
    x, y = examples(net, 5)
    masks = [np.zeros(3, bool), np.ones(4, bool)]
    assert not penalty_gradient(net, x, y, masks, jacobian_probes=probes).any()


def test_the_penalty_shrinks_the_jacobian_and_is_not_in_the_loss():
    net = network([6, 12, 3], activation="tanh")
    x, y = examples(net, 60)
    free, held = (trained(net, rsg.Dataset(x, y), 300, jacobian_penalty=each) for each in (0, 0.1))
    assert np.linalg.norm(held.jacobian(x)) < np.linalg.norm(free.jacobian(x)) / 2
    assert rsg.Trainer(net, learning_rate=1, jacobian_penalty=5).step(x, y) == net.evaluate(x, y)


def test_a_penalty_that_overflows_changes_nothing():
    net = rsg.Network([1, 1, 1], activation="linear").replace(weights=[[[1e25]], [[0]]])
    trainer = rsg.Trainer(net, learning_rate=1, jacobian_penalty=1)
    with pytest.raises(rsg.DivergenceError):
        trainer.step([[0]], [1])
    assert bits(trainer.network) == bits(net)


@pytest.mark.parametrize(
    ("widths", "options", "message"),
    [
        ([3, 2], {"jacobian_penalty": 1}, "has none"),
        ([3, 3, 2], {"jacobian_penalty": -1}, "jacobian_penalty must be 0 or"),
        ([3, 3, 2], {"jacobian_penalty": np.nan}, "jacobian_penalty must be 0 or"),
        ([3, 3, 2], {"jacobian_probes": 0}, "jacobian_probes must be from 1"),
        ([3, 3, 2], {"jacobian_probes": "all"}, "exact"),
        ([3, 3, 2], {"update": "greedy"}, "simultaneous.*sequential"),
    ],
)
def test_a_trainer_refuses(any_trainer, widths, options, message):
    with pytest.raises(ValueError, match=message):
        any_trainer(network(widths), learning_rate=1, **options)
