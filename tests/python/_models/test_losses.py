"""The absolute, Huber and quantile losses."""

import pickle

import numpy as np
import pytest
from scipy import optimize, stats

import rsgcore as rsg
from definitions import assert_matches_finite_differences, defined_loss
from rsgcore.losses import Huber, Quantile
from support import assert_close, bits, loss_with_parameter, network, parameters, trained

KINDS = ["delta", "level", "levels"]
LOSSES = ["absolute", "huber", Huber(0.3), Quantile(0.9), Quantile([0.2, 0.7])]


def problem(loss, outputs=2, rows=40, dtype="float64"):
    rng = np.random.default_rng(0)
    net = network([3, 5, outputs], activation="tanh", output="linear", loss=loss, dtype=dtype)
    return net, rng.normal(size=(rows, 3)), rng.normal(size=(rows, outputs))


@pytest.mark.parametrize("outputs", [1, 3, 16, 37])
@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_equals_finite_differences(isa, kind, outputs):
    net, x, y = problem(loss_with_parameter(kind, outputs), outputs, rows=19)
    assert_matches_finite_differences(net, x, y, None, np.arange(19) % 3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("outputs", [1, 3, 37])
@pytest.mark.parametrize("kind", KINDS)
def test_the_reference_agrees(isa, kind, outputs, dtype):
    net, x, y = problem(loss_with_parameter(kind, outputs), outputs, dtype=dtype)
    data = rsg.Dataset(x, y)
    ours, theirs = (
        trained(net.standardized(data), data, 10, each, batch_size=21)
        for each in (rsg.Trainer, rsg.reference.Trainer)
    )
    assert_close(parameters(ours), parameters(theirs))


@pytest.mark.parametrize("loss", ["absolute", Huber(0.3)], ids=str)
def test_the_export_has_the_same_loss_in_pytorch(loss):
    torch = pytest.importorskip("torch")
    net, x, y = problem(loss)
    kinds = {"absolute": torch.nn.L1Loss(), Huber(0.3): torch.nn.HuberLoss(delta=0.3)}
    theirs = kinds[loss](net.to_torch()(torch.tensor(x)), torch.tensor(y))
    assert net.evaluate(x, y) == pytest.approx(2 * theirs.item(), rel=1e-13)


def test_quantiles_of_one_target_are_learnt_in_its_own_units():
    rng, levels = np.random.default_rng(0), np.array([0.1, 0.5, 0.9])
    x = rng.uniform(1, 3, (20_000, 1))
    y = np.repeat(1000 + 50 * x * (1 + rng.normal(size=x.shape)), 3, axis=1)
    net = rsg.Network([1, 3], output="linear", loss=Quantile(levels), seed=0).standardized(x, y)
    run = rsg.train(net, x, y, iterations=3000, schedule=rsg.schedules.Cosine(3000), seed=0)
    expected = 1000 + 100 * (1 + stats.norm.ppf(levels))
    np.testing.assert_allclose(run.network.predict([[2]])[0], expected, atol=4)


def test_delta_is_in_standard_deviations_of_standardized_targets():
    net, x, y = problem(Huber(0.3))
    net = net.standardized(x, 1e4 * y)
    errors = np.abs(net.predict(x) - 1e4 * y) / (1e4 * y).std(axis=0)
    each = np.where(errors < 0.3, errors**2 / 2, 0.3 * (errors - 0.15))
    assert net.evaluate(x, 1e4 * y) == pytest.approx(each.sum(axis=1).mean(), rel=1e-12)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_a_constant_target_stays_predicted_as_itself(loss):
    net, x, y = problem(loss)
    y[:, 1] = 7.25
    data = rsg.Dataset(x, y)
    assert (trained(net.standardized(data), data).predict(x)[:, 1] == 7.25).all()


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_a_run_is_judged_against_the_best_constant(loss):
    net, x, y = problem(loss)
    y, weight = np.exp(2 * y), 1 + np.arange(40) % 3
    zeros = [0 * array for array in net.weights + net.biases[:1]]

    def at(biases):
        return defined_loss(net, [*zeros, biases], x, y, net.keep, weight)

    best = optimize.minimize(at, [1, 1], method="Powell", options={"xtol": 1e-10, "ftol": 1e-13})
    found = rsg.Trainer(net, learning_rate=1)._core.constant_loss(rsg.Dataset(x, y, weight)._core)
    assert found == pytest.approx(best.fun, rel=1e-7)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_files_and_pickles_keep_the_loss(loss):
    net, x, y = problem(loss)
    for twin in rsg.load(net.to_bytes()), pickle.loads(pickle.dumps(net)), net.replace(keep=1):
        assert (twin.loss, twin.to_bytes()) == (loss, net.to_bytes())
        assert bits(trained(twin, rsg.Dataset(x, y))) == bits(trained(net, rsg.Dataset(x, y)))


def test_a_checkpoint_under_another_delta_is_refused(tmp_path):
    net, x, y = problem(Huber(0.3))
    options = {"iterations": 5, "learning_rate": 0.1, "checkpoint": tmp_path / "run"}
    rsg.train(net, x, y, **options)
    with pytest.raises(ValueError, match="differs in the initial network"):
        rsg.train(net.replace(loss=Huber(0.4)), x, y, **options)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_an_output_that_overflows_is_a_divergence(isa, loss):
    net = rsg.Network([1, 2], output="linear", loss=loss).replace(weights=[[[1e30], [-1e30]]])
    with pytest.raises(rsg.DivergenceError):
        rsg.Trainer(net, learning_rate=0.1).step([[1e30]], [[0, 0]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Huber(0), "delta must be positive"),
        (lambda: Huber(np.nan), "delta must be positive"),
        (lambda: Huber([1, 2]), "delta must be a number"),
        (lambda: Quantile(90), "levels must be above 0 and below 1, not 90"),
        (lambda: Quantile([]), "needs levels"),
        (lambda: problem("quantile"), "needs levels"),
        (lambda: problem(Huber), "a name or one of rsgcore.losses"),
        (lambda: problem(Quantile([0.1, 0.5, 0.9])), "a list of 2, one for each output"),
        (lambda: problem(Huber(1e300), dtype="float32"), "float32 cannot hold"),
        (lambda: problem(Quantile(1 - 1e-9), dtype="float32"), "float32 cannot hold"),
        (lambda: rsg.Network([2, 1], loss=Huber()), 'loss for output="sigmoid"'),
        (lambda: problem(Quantile([0.1, 0.9]))[0].evaluate(np.eye(3), [0, 1, 1]), "repeat it"),
    ],
)
def test_bad_losses_are_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
