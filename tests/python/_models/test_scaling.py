"""Standardized networks against plain ones on data that was scaled by hand."""

import numpy as np
import pytest

import rsgcore as rsg
from support import assert_close, autoencoder, bits, network, parameters, trained

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 21)) * np.geomspace(1e-3, 1e4, 21) + 10 * np.geomspace(1e4, 1e-3, 21)
Y = RNG.normal(size=(80, 2)) * [1e6, 0.1] + [3e6, -5]
PLAIN = network([21, 9, 2], activation="tanh", output="linear", keep=0.8, dtype="float64")
NET = PLAIN.standardized(X, Y)
UNIT_X, UNIT_Y = (X - NET.x_shift) / NET.x_scale, (Y - NET.y_shift) / NET.y_scale


def test_the_scaling_is_each_columns_mean_and_deviation_and_the_weights_stay():
    assert np.r_[NET.x_shift, NET.y_shift] == pytest.approx(np.c_[X, Y].mean(axis=0), rel=1e-13)
    assert np.r_[NET.x_scale, NET.y_scale] == pytest.approx(np.c_[X, Y].std(axis=0), rel=1e-13)
    assert (bits(NET), PLAIN.x_shift, PLAIN.standardized(X).y_scale) == (bits(PLAIN), None, None)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("order", "CF")
def test_training_equals_that_on_scaled_data(isa, dtype, order):
    """In float32 too, where a column's spread is less than the rounding of its mean."""
    net = trained(NET.replace(dtype=dtype), rsg.Dataset(np.asarray(X, order=order), Y), 30)
    plain = trained(PLAIN.replace(dtype=dtype), rsg.Dataset(UNIT_X, UNIT_Y), 30)
    assert_close(parameters(net), parameters(plain))
    assert np.array_equal(net.y_scale, NET.y_scale)


def test_the_type_and_layout_of_x_change_no_bit(isa):
    net, single = NET.replace(dtype="float32"), X.astype(np.float32)
    for same in (single.astype(np.float64), np.asfortranarray(single)):
        assert net.predict(same).tobytes() == net.predict(single).tobytes()


def test_predictions_and_jacobians_are_in_the_users_units_and_losses_in_standard_ones(any_trainer):
    for predict in (NET.predict, any_trainer(NET, learning_rate=1).predict):
        assert_close((predict(X) - NET.y_shift) / NET.y_scale, PLAIN.predict(UNIT_X), 256)
    for jacobian in (NET.jacobian(X), rsg.reference.jacobian(NET, X)):
        assert_close(jacobian * NET.x_scale / NET.y_scale[:, None], PLAIN.jacobian(UNIT_X))
    assert_close(NET.transform(X), PLAIN.transform(UNIT_X))
    assert_close(parameters(NET.gradient(X, Y)), parameters(PLAIN.gradient(UNIT_X, UNIT_Y)))
    assert NET.evaluate(X, Y) == pytest.approx(PLAIN.evaluate(UNIT_X, UNIT_Y))


def test_constant_huge_and_tiny_columns():
    x = np.c_[np.full(7, 0.1), np.zeros(7), np.arange(7) * 1e300, np.arange(7) * 1e-300]
    net = rsg.Network([4, 2], dtype="float64").standardized(x)
    assert net.x_shift[:2].tolist() == [0.1, 0]
    assert net.x_scale == pytest.approx([1, 1, 2e300, 2e-300], abs=0)
    assert net.standardized(x[:1]).x_scale.tolist() == [1] * 4


@pytest.mark.parametrize(("shift", "scale"), [(1.7e9, 10), (-76000, 0.01)])
def test_a_float32_network_keeps_the_digits_of_its_targets(shift, scale, any_trainer):
    x = np.random.default_rng(0).random((200, 2))
    y = shift + scale * x[:, :1]
    net = rsg.Network([2, 1], output="linear", seed=0).standardized(x, y)
    net = trained(net, rsg.Dataset(x, y), 200)
    dropping = net.replace(keep=1 - 1e-9)
    for found in (
        net.predict(x),
        np.concatenate([net.predict(row[None]) for row in x]),
        any_trainer(net, learning_rate=1).predict(x),
        dropping.predict_samples(x, 1, seed=0)[0],
    ):
        assert found == pytest.approx(y, abs=1e-5 * scale, rel=0)
    assert net.jacobian(x).dtype == np.float64
    assert net.jacobian(x)[0, 0] == pytest.approx([scale, 0], abs=1e-5 * scale)
    coder = trained(
        autoencoder(1, 1, activation="linear", output="linear").standardized(y), rsg.Dataset(y), 500
    )
    assert coder.reconstruct(y) == pytest.approx(y, abs=1e-5 * scale, rel=0)
    assert coder.encode(y).dtype == np.float32


@pytest.mark.parametrize(
    "options",
    [{}, {"optimizer": "adam", "weight_decay": 0.01}, {"jacobian_penalty": 0.01}],
)
def test_a_constant_target_is_itself_and_a_constant_input_has_no_effect(options, any_trainer):
    x = np.c_[X[:, :2], np.full(80, 101325.0)]
    y = np.c_[1e-8 * UNIT_X[:, 0], np.zeros(80), np.full(80, 0.1)]
    net = network([3, 9, 3], activation="tanh", output="linear", keep=0.9).standardized(x, y)
    net = trained(net, rsg.Dataset(x, y), 50, any_trainer, learning_rate=0.02, **options)
    predicted = net.predict(x)
    assert np.array_equal(predicted[:, 1:], y[:, 1:])
    assert np.corrcoef(predicted[:, 0], y[:, 0])[0, 1] > 0.9
    assert np.array_equal(net.predict(x - [0, 0, 325]), predicted)


def test_an_autoencoder_and_pretraining_leave_a_constant_alone():
    x = np.c_[X[:, :2], np.full(80, 101325.0)]
    coder = trained(autoencoder(3, 4, output="linear").standardized(x), rsg.Dataset(x), 50)
    assert np.array_equal(coder.reconstruct(x - [0, 0, 325])[:, 2], x[:, 2])
    net = rsg.pretrain(network([3, 4, 2]).standardized(x), x, iterations=50, seed=0).network
    assert np.array_equal(net.predict(x - [0, 0, 325]), net.predict(x))


def test_a_column_that_was_constant_is_learned_once_it_varies():
    x = UNIT_X[:, :2]
    net = network([2, 8, 1], activation="tanh", output="linear").standardized(x * [1, 0], [3] * 80)
    assert trained(net, rsg.Dataset(x, x[:, 1]), 500).evaluate(x, x[:, 1]) < 0.02


def test_a_trained_network_keeps_its_scaling_or_is_refused():
    data = rsg.Dataset(X, Y)
    net = trained(NET, data)
    assert net.standardized(X, Y).to_bytes() == net.to_bytes()
    for call in (
        lambda: net.standardized(X[:40]),
        lambda: net.standardized(X, Y + 1),
        lambda: trained(PLAIN, rsg.Dataset(UNIT_X, UNIT_Y)).standardized(X),
        lambda: rsg.train_many([rsg.Job(net, slice(9), standardize=True, iterations=1)], data),
    ):
        with pytest.raises(ValueError, match="has been trained"):
            call()


def test_sample_weights_count_like_repeated_rows():
    weight = np.arange(80) % 3
    x = np.where(weight[:, None] == 0, np.nan, X)
    repeated = PLAIN.standardized(X.repeat(weight, axis=0), Y.repeat(weight, axis=0))
    weighted = PLAIN.standardized(rsg.Dataset(x, Y, weight))
    for name in ("x_shift", "x_scale", "y_shift", "y_scale"):
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name), rel=1e-7)


@pytest.mark.parametrize(("net", "y"), [(PLAIN, Y), (network([21, 4, 2]), np.arange(80) % 2)])
def test_a_job_standardizes_on_its_own_rows(net, y):
    options = {"iterations": 9, "learning_rate": 0.1, "seed": 0}
    (run,) = rsg.train_many([rsg.Job(net, slice(40), standardize=True, **options)], X, y)
    start = net.standardized(X[:40], y[:40] if y is Y else None)
    assert bits(run.network) == bits(rsg.train(start, X[:40], y[:40], **options).network)
    assert np.array_equal(
        run.network.predict(X),
        start.replace(weights=run.network.weights, biases=run.network.biases).predict(X),
    )


def test_pretraining_and_autoencoders_see_standard_inputs():
    options = {"iterations": 20, "learning_rate": 0.01, "seed": 0}
    pretrained = rsg.pretrain(NET, X, **options).network
    assert_close(parameters(pretrained), parameters(rsg.reference.pretrain(NET, X, **options)))
    assert np.array_equal(pretrained.x_scale, NET.x_scale)
    coder = autoencoder(21, 4, output="linear", dtype="float64")
    assert coder.standardized(X).reconstruct(X) == pytest.approx(
        coder.reconstruct(UNIT_X) * NET.x_scale + NET.x_shift
    )


def test_replace_sets_and_removes_a_scaling():
    bare = NET.replace(x_shift=None, x_scale=None, y_shift=None, y_scale=None)
    assert np.array_equal(bare.predict(X), PLAIN.predict(X))
    assert np.array_equal(
        bare.replace(y_shift=[1, 2], y_scale=[2, 4]).predict(X), PLAIN.predict(X) * [2, 4] + [1, 2]
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: network([21, 2]).standardized(X, np.arange(80) % 2), "leave y out"),
        (lambda: PLAIN.standardized(X, np.arange(80) % 2), "leave y out"),
        (lambda: PLAIN.standardized(X[:, :3]), "x has shape"),
        (lambda: PLAIN.standardized(X, Y[:, :1]), "y has shape"),
        (lambda: PLAIN.standardized(X * np.nan), "x has NaN at row 0"),
        (lambda: autoencoder(21, 3).standardized(X), 'needs output="linear"'),
        (lambda: NET.replace(output="sigmoid"), "y can be standardized only"),
        (lambda: NET.replace(x_shift=None), "go together"),
        (lambda: NET.replace(y_scale=[1, 0]), "y_scale has 0 at column 1"),
        (lambda: NET.replace(y_shift=[0], y_scale=[1]), "the network needs 2"),
        (lambda: NET.evaluate(X, np.arange(80) % 2), "class numbers"),
    ],
)
def test_a_bad_scaling_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
