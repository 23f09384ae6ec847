"""Training on slopes, and on targets of which some were not observed."""

import pickle

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore.optimizers import Adam, AdamW
from support import ACTIVATIONS, assert_close, bits, network, parameters, trained, with_parameters

FEW_OUTPUTS, FEW_INPUTS = [7, 19, 5, 2], [2, 19, 5, 7]  # which the core takes in different ways
each_way = pytest.mark.parametrize("widths", [FEW_OUTPUTS, FEW_INPUTS], ids=str)


def problem(widths, rows=9, gaps=False, **options):
    options = {"activation": "tanh", "output": "linear", "dtype": "float64", **options}
    net, rng = network(widths, **options), np.random.default_rng(0)
    x, y = rng.uniform(0.5, 3, (rows, widths[0])), rng.uniform(0.1, 0.9, (rows, widths[-1]))
    slopes = 0.2 * rng.normal(size=(rows, widths[-1], widths[0]))
    if gaps:
        y[::3, -1] = slopes[1::2, 0] = slopes[2, :, 1] = np.nan
    data = rsg.Dataset(x, y, 1 + np.arange(rows) % 3, jacobian=slopes, missing="skip")
    if net.output == "softmax":
        data = rsg.Dataset(x, y, 1 + np.arange(rows) % 3, jacobian=slopes)
    return net.standardized(data, log_x=[1], log_y=[0] * (net.output == "linear")), data


@each_way
def test_the_loss_is_the_usual_one_and_the_slopes_squared_error_in_standard_units(widths):
    net, data = problem(widths, gaps=True)
    x, y, observed = data._x, data._y, data._jacobian
    stretch = np.where(np.arange(widths[0]) == 1, x, 1)[:, None] * net.x_scale

    def standard(values, slopes):
        logs = np.where(np.arange(widths[-1]) == 0, values, 1)
        values = np.column_stack([np.log(values[:, 0]), values[:, 1:]])
        return values / net.y_scale, slopes * stretch / (logs * net.y_scale)[:, :, None]

    ours, theirs = standard(net.predict(x), net.jacobian(x)), standard(y, observed)
    each = np.nansum((ours[0] - theirs[0]) ** 2, 1)
    each += 0.3 * np.nansum((ours[1] - theirs[1]) ** 2, (1, 2))
    expected = np.average(each, weights=data._weight)
    assert net.evaluate(data, jacobian_weight=0.3) == pytest.approx(expected, rel=1e-12)
    assert net.gradient(data, jacobian_weight=0.3).loss == pytest.approx(expected, rel=1e-12)


@each_way
@pytest.mark.parametrize("output", ["linear", "sigmoid", "softmax", "exp"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_gradient_equals_finite_differences(widths, activation, output):
    model = {"activation": activation, "output": output, "keep": [1, 0.8, 0.6]}
    net, data = problem(widths, gaps=output != "softmax", **model)
    centre, gradient = parameters(net), parameters(net.gradient(data, jacobian_weight=0.7))
    for move in 1e-6 * np.random.default_rng(1).normal(size=(3, len(centre))):
        ahead, behind = (
            with_parameters(net, point).evaluate(data, jacobian_weight=0.7)
            for point in (centre + move, centre - move)
        )
        assert gradient @ move == pytest.approx((ahead - behind) / 2, rel=1e-6)


@each_way
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ({}, {"optimizer": "momentum", "jacobian_weight": 0.2}),
        ({"activation": "gelu"}, {"optimizer": Adam(epsilon=0.1), "jacobian_penalty": 0.1}),
        ({"output": "sigmoid", "loss": "log"}, {"optimizer": AdamW(epsilon=0.1)}),
        ({"loss": "huber"}, {"update": "sequential", "optimizer": "nesterov"}),
        *(({"keep": [1, 0.7, 0.7], "mask_per": per}, {}) for per in ("batch", "sample", "weight")),
        ({"dtype": "float32", "activation": "silu"}, {}),
    ],
    ids=str,
)
def test_steps_equal_the_references(isa, widths, model, options):
    net, data = problem(widths, gaps=True, **model)
    options = {"learning_rate": 0.003, "batch_size": 11, **options}
    ours, theirs = (
        trained(net, data, 3, kind, **options) for kind in (rsg.Trainer, rsg.reference.Trainer)
    )
    assert abs(parameters(ours) - parameters(net)).max() > 1e-3
    assert_close(parameters(ours), parameters(theirs))


def test_threads_and_a_save_change_no_bits():
    net, data = problem([6, 300, 200, 3], 300, dtype="float32")
    options = {"learning_rate": 1e-3, "jacobian_weight": 0.5, "optimizer": "adam", "seed": 0}
    whole, halved = (rsg.Trainer(net, threads=n, **options) for n in (1, 2))
    whole.run(data, 4)
    halved.run(data, 2)
    halved = rsg.load(halved.to_bytes())
    halved.run(pickle.loads(pickle.dumps(data)), 2)
    assert bits(halved.network) == bits(whole.network)


def test_a_subset_has_its_own_rows_slopes():
    net, data = problem(FEW_OUTPUTS)
    rows = [7, 2, 2]
    alone = rsg.Dataset(
        data._x[rows], data._y[rows], data._weight[rows], jacobian=data._jacobian[rows]
    )
    for part in (data.subset(rows), pickle.loads(pickle.dumps(data.subset(rows)))):
        assert bits(net.gradient(part)) == bits(net.gradient(alone))
        stepped = [rsg.Trainer(net, learning_rate=0.1, seed=0).step(each) for each in (part, alone)]
        assert stepped[0] == stepped[1] == net.evaluate(alone)


def test_a_frames_slopes_follow_its_columns():
    pandas, (net, data) = pytest.importorskip("pandas"), problem([3, 4, 2])
    net = net.replace(metadata={"columns": list("abc"), "targets": list("pq")})
    x = pandas.DataFrame(data._x, columns=list("abc"))[list("cab")]
    y = pandas.DataFrame(data._y, columns=list("pq"))[list("qp")]
    named = rsg.Dataset(x, y, data._weight, jacobian=data._jacobian[:, ::-1][:, :, [2, 0, 1]])
    assert net.evaluate(named) == net.evaluate(data)


def spring(rows, seed):
    x = np.random.default_rng(seed).uniform(-1e-3, 1e-3, (rows, 2))
    return x, 5e9 * (x**2).sum(axis=1) - 76000, 1e10 * x


def test_an_energy_is_learnt_from_forces_alone():
    (x, _, slopes), (new, energy, expected) = spring(200, 0), spring(200, 1)
    data = rsg.Dataset(x, jacobian=slopes)
    net = rsg.Network([2, 16, 1], activation="silu", output="linear", seed=0).standardized(data)
    cosine = rsg.schedules.Cosine(3000)
    net = rsg.train(net, data, iterations=3000, optimizer="adam", schedule=cosine, seed=0).network
    assert np.std(net.jacobian(new)[:, 0] - expected) < 0.02 * expected.std()
    assert np.std(net.predict(new)[:, 0] - energy) < 0.02 * energy.std()


def test_one_known_energy_gives_the_shift_and_the_slopes_give_the_scale():
    x, energy, slopes = spring(200, 0)
    energy[1:] = np.nan
    data = rsg.Dataset(x, energy, jacobian=slopes, missing="skip")
    net = rsg.Network([2, 3, 1], output="linear", seed=0).standardized(data)
    assert net.y_shift == energy[0]
    assert net.y_scale == pytest.approx(np.sqrt(((slopes * x.std(axis=0)) ** 2).mean(axis=0).sum()))
    assert net.weights[-1].all()


@pytest.mark.parametrize(
    ("output", "loss"),
    [("linear", "absolute"), ("sigmoid", "log"), ("sigmoid", "squared"), ("exp", "poisson")],
)
def test_an_output_that_was_never_observed_is_as_if_absent(isa, output, loss):
    net = network([3, 5, 2], output=output, loss=loss, dtype="float64")
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, 3)), rng.uniform(size=20)
    first = {
        name: [part[0], part[1][:1]]
        for name, part in (("weights", net.weights), ("biases", net.biases))
    }
    expected = net.replace(widths=[3, 5, 1], **first).gradient(x, y)
    found = net.gradient(rsg.Dataset(x, np.column_stack([y, y * np.nan]), missing="skip"))
    assert found.loss == pytest.approx(expected.loss, rel=1e-14)
    assert_close(found.weights[0], expected.weights[0])
    assert abs(found.weights[1][1]).max() < 1e-300


def test_columns_are_standardized_by_their_observed_values():
    y = np.array([[1, np.nan], [np.nan, 10], [3, 14], [8, np.nan]])
    net = rsg.Network([1, 2], output="linear", seed=0)
    net = net.standardized(rsg.Dataset(np.arange(4.0)[:, None], y, missing="skip"))
    np.testing.assert_allclose([net.y_shift, net.y_scale], [np.nanmean(y, 0), np.nanstd(y, 0)])


def test_a_checkpoint_belongs_to_its_slopes_and_their_weight(tmp_path):
    net, data = problem(FEW_OUTPUTS)
    options = {"iterations": 3, "learning_rate": 0.01, "seed": 0, "checkpoint": tmp_path / "run"}
    rsg.train(net, data, **options)
    with pytest.raises(ValueError, match="jacobian_weight"):
        rsg.train(net, data, jacobian_weight=2, **options)
    other = rsg.Dataset(data._x, data._y, data._weight, jacobian=-data._jacobian)
    with pytest.raises(ValueError, match="the data"):
        rsg.train(net, other, **options)


def test_bad_slopes_and_gaps_are_named():
    x, y, slopes = np.ones((4, 3)), np.ones((4, 2)), np.ones((4, 2, 3))
    net = rsg.Network([3, 2], output="linear", seed=0)
    with pytest.raises(ValueError, match="4 examples, 3 outputs and 2 inputs, but x and y have"):
        rsg.Dataset(x, y, jacobian=slopes.swapaxes(1, 2))
    with pytest.raises(ValueError, match="the first keep must be 1"):
        net.replace(keep=0.9).evaluate(rsg.Dataset(x, y, jacobian=slopes))
    with pytest.raises(ValueError, match="have 1 outputs, but the network has 2"):
        net.evaluate(rsg.Dataset(x, y[:, 0], jacobian=slopes[:, 0]))
    slopes[2, 1, 0] = np.nan
    for values in (y, None):
        with pytest.raises(ValueError, match="jacobian has NaN at row 2, output 1, input 0"):
            rsg.Dataset(x, values, jacobian=slopes)
    y[3, 1] = np.inf
    with pytest.raises(ValueError, match="y has inf at row 3, column 1"):
        rsg.Dataset(x, y, missing="skip")
    y[3, 1] = np.nan
    with pytest.raises(ValueError, match="y has NaN at row 3, column 1"):
        rsg.Dataset(x, y)
    data = rsg.Dataset(x, y, jacobian=slopes, missing="skip")
    with pytest.raises(ValueError, match="neither a softmax"):
        net.replace(output="softmax").evaluate(data)
    with pytest.raises(ValueError, match="row 3, column 1, but under log_y its slopes need"):
        net.standardized(data, log_y=[1])


def test_a_few_values_that_agree_by_chance_do_not_set_the_scale():
    x, energy, slopes = spring(200, 0)
    few = np.full(200, np.nan)
    few[:2] = energy[0], energy[0] + 1e-3
    net = rsg.Network([2, 3, 1], output="linear", seed=0)
    net = net.standardized(rsg.Dataset(x, few, jacobian=slopes, missing="skip"))
    assert 0.5 < net.y_scale / energy.std() < 2


def test_the_bounds_do_not_apply_to_slopes():
    x = np.random.default_rng(0).random((50, 2))
    data, net = rsg.Dataset(x, x[:, 0], jacobian=5 + x), rsg.Network([2, 1], seed=0)
    options = {
        "iterations": 50,
        "learning_rate": 0.1,
        "stopping": rsg.stopping.Uniform(),
        "seed": 0,
    }
    for bound in (rsg.bounds.published, rsg.bounds.measured, rsg.bounds.proved):
        with pytest.raises(rsg.bounds.AssumptionError, match="no jacobian"):
            bound(net, data, **options)
