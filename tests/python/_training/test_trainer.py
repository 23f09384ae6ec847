import pickle

import numpy as np
import pytest
from scipy import stats

import rsgcore as rsg
from support import assert_close, bits, examples, network, parameters, random_masks, trained


def as_bits(array):
    return array.view(f"u{array.itemsize}")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_only_kept_weights_change_and_dropped_ones_keep_their_bits(isa, dtype):
    net = network([70, 300, 45, 9], keep=0.5, box=1, dtype=dtype)
    weights = [w.copy() for w in net.weights]
    for w in weights:  # values that any arithmetic at all would disturb
        w[::3, ::2], w[1::3, ::2] = -0.0, np.finfo(dtype).smallest_subnormal
    net = net.replace(weights=weights)
    masks = random_masks(net, 20, keep=0.5)
    trainer = rsg.Trainer(net, learning_rate=5)
    trainer.step(*examples(net, 20), masks)
    after = trainer.network
    for layer, outputs in enumerate([*masks[1:], np.ones(9, bool)]):
        kept = np.outer(outputs, masks[layer])
        moved = as_bits(after.weights[layer]) != as_bits(weights[layer])
        assert not moved[~kept].any()
        assert moved[kept].mean() > 0.99
        assert np.array_equal(after.biases[layer] != net.biases[layer], outputs)


@pytest.mark.parametrize("mask_per", ["batch", "sample"])
def test_a_step_is_a_projected_gradient_step(isa, mask_per):
    net = network([9, 20, 4], mask_per=mask_per, box=0.2, dtype="float64")
    (x, y), masks = examples(net, 30), random_masks(net, 30)
    gradient = net.gradient(x, y, masks)
    trainer = rsg.Trainer(net, learning_rate=[40, 3], batch_size=8)
    assert trainer.step(x, y, masks) == gradient.loss
    after = trainer.network
    assert_close(after.weights[0], np.clip(net.weights[0] - 40 * gradient.weights[0], -0.2, 0.2))
    assert_close(after.weights[1], net.weights[1] - 3 * gradient.weights[1])
    assert_close(after.biases[0], net.biases[0] - 40 * gradient.biases[0])


@pytest.mark.parametrize("mask_per", ["batch", "sample"])
def test_weights_stay_inside_the_box_and_biases_need_not(isa, any_trainer, mask_per):
    net = network([9, 20, 20, 4], keep=0.8, mask_per=mask_per, box=[0.1, 0.03, None])
    rates = [2000, 20, 1]  # large enough to push weights against the walls
    after = trained(net, rsg.Dataset(*examples(net, 30)), 100, any_trainer, learning_rate=rates)
    for weights, box in zip(after.weights, [0.1, 0.03], strict=False):
        assert box * (1 - 1e-6) < float(np.abs(weights).max()) <= box  # compared in float64
    assert np.abs(after.weights[2]).max() > 0.1
    assert np.abs(after.biases[1]).max() > 0.1


def test_without_bias_the_biases_stay_zero(any_trainer):
    net = network([4, 5, 2], bias=False)
    after = trained(net, rsg.Dataset(*examples(net, 9)), kind=any_trainer)
    assert not np.concatenate(after.biases).any()


def test_a_rate_of_zero_freezes_a_layer_but_not_those_below():
    net = network([4, 5, 5, 2])
    after = trained(net, rsg.Dataset(*examples(net, 9)), learning_rate=[1, 0, 1])
    same = [np.array_equal(a, b) for a, b in zip(after.weights, net.weights, strict=True)]
    assert same == [False, True, False]


def test_power_divides_the_rate_by_a_power_of_the_step():
    net = network([4, 2], dtype="float64")
    x, y = examples(net, 9)
    scheduled = rsg.Trainer(net, learning_rate=2, schedule=rsg.schedules.Power(0.75))
    by_hand = rsg.Trainer(net, learning_rate=2)
    for k in range(1, 6):
        by_hand.learning_rate = 2 / k**0.75
        assert scheduled.step(x, y) == pytest.approx(by_hand.step(x, y), rel=1e-14)
    assert_close(parameters(scheduled.network), parameters(by_hand.network))


@pytest.mark.parametrize("mask_per", ["batch", "sample"])
@pytest.mark.parametrize(
    ("widths", "batch"), [([500, 700, 300, 7], 20), ([150, 200, 100, 3], 200), ([9000, 20, 2], 60)]
)
def test_any_number_of_threads_gives_the_same_bits(isa, monkeypatch, widths, batch, mask_per):
    net = network(widths, keep=0.8, mask_per=mask_per, output="softmax")
    x, y = examples(net, 300)
    results = set()
    for threads in (1, 2, 3, 7):
        monkeypatch.setenv("RSG_THREADS", str(threads))
        after = trained(net, rsg.Dataset(x, y), 3, batch_size=batch, threads=threads)
        scores = after.predict(x).tobytes(), after.evaluate(x, y), bits(after.gradient(x, y))
        results.add((bits(after), *scores))
    assert len(results) == 1


def test_splitting_or_watching_a_run_changes_no_bits():
    net = network([9, 20, 4], keep=0.6)
    x, y = examples(net, 30)
    data, options = rsg.Dataset(x, y), {"batch_size": 5, "schedule": rsg.schedules.Power(0.5)}
    trainer = rsg.Trainer(net, learning_rate=0.1, seed=3, **options)
    for steps in (1, 0, 7, 32):
        trainer.run(data, steps)
        assert trainer.predict(x).tobytes() == trainer.network.predict(x).tobytes()
    assert trainer.updates == 40
    assert bits(trainer.network) == bits(trained(net, data, 40, **options))


def test_training_leaves_the_network_and_earlier_snapshots_alone():
    net = network([4, 2])
    trainer = rsg.Trainer(net, learning_rate=1)
    snapshot = trainer.network
    trainer.step(*examples(net, 5))
    assert bits(snapshot) == bits(net) == bits(network([4, 2])) != bits(trainer.network)


def test_a_drawn_seed_can_be_read_back(any_trainer):
    net = network([9, 4], keep=0.5)
    data, trainer = rsg.Dataset(*examples(net, 30)), any_trainer(net, learning_rate=0.1)
    trainer.run(data, 5)
    assert bits(trainer.network) == bits(trained(net, data, 5, any_trainer, seed=trainer.seed))
    assert trainer.seed != any_trainer(net, learning_rate=0.1).seed


def kept_inputs(mask_per, seed):
    """For two steps on 64 equal rows: how many rows kept each input of each layer."""
    net = rsg.Network(
        [64, 64, 1], activation="linear", output="linear", keep=0.5, mask_per=mask_per, seed=0
    )
    net = net.replace(weights=[np.ones((64, 64)), np.ones((1, 64))], dtype="float64")
    trainer, seen = rsg.Trainer(net, learning_rate=1e-9, seed=seed), []
    for _ in range(2):
        before = trainer.network
        trainer.step(np.ones((64, 64)), np.zeros(64))
        pairs = zip(before.weights, trainer.network.weights, strict=True)
        seen += [(old - new).sum(axis=0) for old, new in pairs]
    return [np.round(64 * change / change.max()) for change in seen]


def test_batch_masks_differ_by_step_and_layer_and_the_seed_repeats_them():
    masks = kept_inputs("batch", seed=1)
    assert all(set(mask) == {0, 64} for mask in masks)
    assert len({mask.tobytes() for mask in masks}) == 4
    assert np.array_equal(masks, kept_inputs("batch", seed=1))
    assert not np.array_equal(masks, kept_inputs("batch", seed=2))


def test_sample_masks_differ_by_row_too():
    masks = kept_inputs("sample", seed=1)
    assert all(mask.min() > 0 and len(set(mask)) > 5 for mask in masks)
    assert len({mask.tobytes() for mask in masks}) == 4
    assert np.array_equal(masks, kept_inputs("sample", seed=1))


def counts_of_use(x, keep, steps, batch_size):
    """A hinge loss that stays active adds rate * input to each kept weight, which counts uses."""
    net = rsg.Network(
        [x.shape[1], 1], output="linear", loss="hinge", keep=keep, bias=False, dtype="float64"
    ).replace(weights=[np.zeros((1, x.shape[1]))])
    data = rsg.Dataset(x, np.ones(len(x)))
    after = trained(net, data, steps, learning_rate=1e-9, batch_size=batch_size)
    return np.round(after.weights[0][0] / 1e-9 * batch_size)


def test_units_are_kept_at_their_rate(isa):
    counts = counts_of_use(np.ones((1, 300)), 0.3, 2000, 1)
    assert stats.binomtest(int(counts.sum()), 300 * 2000, 0.3).pvalue > 0.001
    assert 0.001 < stats.chi2.cdf(((counts - 600) ** 2 / 420).sum(), 300) < 0.999


def test_rows_are_drawn_uniformly():
    counts = counts_of_use(np.eye(37), 1, 3000, 7)
    assert counts.sum() == 21000
    assert 0.001 < stats.chisquare(counts).pvalue < 0.999


def test_a_layer_with_nothing_kept_sees_its_biases(isa):
    net = network([3, 3, 2], keep=0.05, dtype="float64")
    x, y = examples(net, 5)
    trainer = rsg.Trainer(net, learning_rate=1, seed=0)
    loss = trainer.step(x, y, [[True] * 3, [False] * 3])
    outputs = 1 / (1 + np.exp(-net.biases[1]))
    assert loss == pytest.approx(((np.eye(2)[y] - outputs) ** 2).sum() / 5)
    assert np.flatnonzero(parameters(trainer.network) != parameters(net)).tolist() == [18, 19]
    data = rsg.Dataset(x, y)
    runs = [trained(net, data, 300, kind) for kind in (rsg.Trainer, rsg.reference.Trainer)]
    assert_close(*map(parameters, runs))


def test_a_run_that_blows_up_says_when_and_what_to_do(isa, any_trainer):
    net = network([5, 8, 1], activation="relu", output="linear")
    x, _ = examples(net, 100)
    trainer = any_trainer(net, learning_rate=10, seed=0)
    with pytest.raises(rsg.DivergenceError, match=r"iteration \d+.*ower learning_rate") as caught:
        trainer.run(rsg.Dataset(5000 * x, 3e6 * x[:, 0]), 1000)
    assert caught.value.iteration == trainer.updates + 1 < 10
    assert not isinstance(caught.value, ValueError)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (rsg.DivergenceError, str(caught.value))
    assert copy.iteration == caught.value.iteration


@pytest.mark.parametrize(("output", "loss"), [("linear", "hinge"), ("sigmoid", "squared")])
def test_a_batch_that_overflows_changes_nothing_even_if_the_loss_would_hide_it(isa, output, loss):
    net = rsg.Network([1, 1], output=output, loss=loss).replace(weights=[[[1e30]]])
    trainer = rsg.Trainer(net, learning_rate=1)
    with pytest.raises(rsg.DivergenceError, match="iteration 1: the loss"):
        trainer.step([[1e30]], [1])
    assert (bits(trainer.network), trainer.updates) == (bits(net), 0)
    assert trainer.step([[0]], [1]) > 0


@pytest.mark.parametrize("box", [None, 1])
@pytest.mark.parametrize("width", [1, 32])
def test_weights_that_overflow_are_never_returned(isa, box, width):
    trainer = rsg.Trainer(network([1, width], output="linear", box=[box]), learning_rate=1e38)
    for call in (
        lambda: trainer.step([[1e6]], np.zeros((1, width))),
        lambda: trainer.network,
        lambda: trainer.predict([[1]]),
    ):
        with pytest.raises(rsg.DivergenceError, match="iteration 1: the weights"):
            call()


def test_a_refused_call_changes_nothing(any_trainer):
    net = network([3, 4, 2], keep=0.5)
    x, y = examples(net, 6)
    trainer = any_trainer(net, learning_rate=0.1, seed=3)
    for call, message in [
        (lambda: trainer.step(x, y + 5), "y has"),
        (lambda: trainer.step(x, y, [np.ones(3, bool)]), "masks needs 2 arrays"),
        (lambda: trainer.step(x, y, [np.ones(3), np.ones((6, 4))]), r"masks\[1\].*needs \(4,\)"),
        (lambda: trainer.step(x, y, [[1, 0.5, 0], np.ones(4)]), r"masks\[0\] has 0.5"),
        (lambda: trainer.run(rsg.Dataset(x[:, :2], y), 1), "x has shape"),
        (lambda: trainer.run(rsg.Dataset(x, y), -1), "iterations"),
        (lambda: trainer.run((x, y), 1), "rsgcore.Dataset"),
        (lambda: setattr(trainer, "learning_rate", [1, -1]), "learning_rate"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()
    assert (trainer.updates, trainer.learning_rate) == (0, 0.1)
    trainer.run(rsg.Dataset(x, y), 5)
    assert bits(trainer.network) == bits(trained(net, rsg.Dataset(x, y), 5, any_trainer))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": 0}, "learning_rate must be positive"),
        ({"learning_rate": np.nan}, "learning_rate must be a positive"),
        ({"learning_rate": 1e39}, "positive float32"),
        ({"learning_rate": 1e-46}, "positive float32"),
        ({"learning_rate": [1, 1, 1]}, "a list of 2"),
        ({"learning_rate": "fast"}, "learning_rate must be a number"),
        ({"batch_size": 0}, "batch_size must be from 1"),
        ({"batch_size": 10**10}, "batch_size must be from 1"),
        ({"batch_size": 2.0}, "whole number"),
        ({"threads": 0}, "threads must be from 1"),
        ({"schedule": 0.5}, "rsgcore.schedules"),
        ({"seed": 2**64}, "seed must be from 0"),
        ({"lr": 1}, "Use learning_rate"),
    ],
)
def test_bad_options_say_what_is_allowed(any_trainer, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        any_trainer(rsg.Network([3, 4, 2]), **{"learning_rate": 1, **options})


@pytest.mark.parametrize("exponent", [-0.5, np.inf, np.nan])
def test_power_refuses_a_rate_that_would_not_decay(exponent):
    with pytest.raises(ValueError, match="exponent"):
        rsg.schedules.Power(exponent)
