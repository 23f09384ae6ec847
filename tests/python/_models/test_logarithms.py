"""`log_x` and `log_y`: the user's units outside, and logarithms inside."""

import io
import pickle

import numpy as np
import pytest

import rsgcore as rsg
from support import assert_close, bits, network, parameters, trained

RNG = np.random.default_rng(0)
X = np.column_stack([10 ** RNG.uniform(-12, 9, 200), RNG.normal(size=200), RNG.uniform(1, 2, 200)])
Y = np.column_stack([X[:, 1], X[:, 0] ** 0.7 * X[:, 2]])
LOG_X, LOG_Y = X.copy(), Y.copy()
LOG_X[:, [0, 2]], LOG_Y[:, 1] = np.log(X[:, [0, 2]]), np.log(Y[:, 1])


def pair(**options):
    net = network([3, 9, 2], **{"output": "linear", "dtype": "float64", **options})
    return net.standardized(X, Y, log_x=[2, 0], log_y=[1]), net.standardized(LOG_X, LOG_Y)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("keep", [1, 0.7])
def test_it_trains_and_predicts_as_on_logarithms_taken_beforehand(any_trainer, keep, order):
    own, plain = pair(keep=keep)
    own = trained(own, rsg.Dataset(np.asarray(X, order=order), Y), kind=any_trainer)
    plain = trained(plain, rsg.Dataset(LOG_X, LOG_Y))
    assert_close(parameters(own), parameters(plain))
    assert_close(np.log(own.predict(X)[:, 1]), plain.predict(LOG_X)[:, 1])
    assert (own.x_lowest == X.min(axis=0)).all()


def test_a_power_law_is_learnt_over_fifteen_decades():
    net = rsg.Network([3, 2], output="linear", seed=0).standardized(X, Y, log_x=[0, 2], log_y=[1])
    net = rsg.train(net, X, Y, iterations=2000, learning_rate=0.1, seed=0).network
    np.testing.assert_allclose(net.predict(X)[:, 1], Y[:, 1], rtol=1e-4)
    np.testing.assert_allclose(net.jacobian(X)[:, 1, 0], 0.7 * Y[:, 1] / X[:, 0], rtol=1e-4)


def test_files_pickles_and_copies_keep_them():
    net = pair()[0]
    for twin in (rsg.load(net.to_bytes()), pickle.loads(pickle.dumps(net)), net.replace(keep=1)):
        assert (twin.log_x, twin.log_y) == ((0, 2), (1,))
        assert twin.predict(X).tobytes() == net.predict(X).tobytes()
    assert net.replace(y_shift=None, y_scale=None).log_y == ()
    job = rsg.Job(net, standardize=True, iterations=1, learning_rate=0.1, seed=0)
    assert rsg.train_many([job], X, Y)[0].network.log_x == (0, 2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_onnx_takes_them(dtype):
    onnxruntime, net = pytest.importorskip("onnxruntime"), pair(dtype=dtype)[0]
    net.to_onnx(file := io.BytesIO())
    (theirs,) = onnxruntime.InferenceSession(file.getvalue()).run(["y"], {"x": X})
    expected = net.predict(X)
    theirs[:, 1], expected[:, 1] = np.log(theirs[:, 1]), np.log(expected[:, 1])
    assert_close(theirs, expected, computed_in=dtype)


@pytest.mark.parametrize("value", [0, -3])
def test_a_value_without_a_logarithm_is_named(value):
    net, x, y = pair()[0], X.copy(), Y.copy()
    x[5, 2] = y[7, 1] = value
    trainer = rsg.Trainer(net, learning_rate=1, seed=0)
    for call in (
        net.predict,
        net.jacobian,
        lambda rows: net.standardized(rows, log_x=[2]),
        lambda rows: trainer.run(rsg.Dataset(rows, Y), 1),
    ):
        with pytest.raises(ValueError, match=f"x has {value} at row 5, column 2, which has no log"):
            call(x)
    for call in (net.evaluate, trainer.step, lambda *rows: net.standardized(*rows, log_y=[1])):
        with pytest.raises(ValueError, match=f"y has {value} at row 7, column 1, which has no log"):
            call(X, y)
    assert bits(trainer.network) == bits(net)


def test_what_cannot_take_them_says_so():
    net = pair(activation="tanh")[0]
    with pytest.raises(ValueError, match="log_x has 3, but those of x are numbered from 0 to 2"):
        net.standardized(X, log_x=[3])
    with pytest.raises(ValueError, match="log_y needs targets"):
        net.standardized(X, log_y=[1])
    with pytest.raises(ValueError, match="no module for the logarithms"):
        net.to_torch()
    for bound in (rsg.bounds.capacity, rsg.bounds.certified_radius):
        with pytest.raises(rsg.bounds.AssumptionError, match="without log_x"):
            bound(net.replace(y_shift=None, y_scale=None), X)


def test_only_float64_takes_values_below_the_range_of_float32():
    tiny = Y * [1, 1e-42]
    with pytest.raises(ValueError, match="column 1, which is too small"):
        network([3, 2], output="linear").standardized(X, tiny, log_y=[1])
    net = network([3, 2], output="linear", dtype="float64").standardized(X, tiny, log_y=[1])
    np.testing.assert_allclose(net.vjp(X[:1], [[0, 1]]), net.jacobian(X[:1])[:, 1], rtol=1e-13)
