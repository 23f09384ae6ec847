"""Whole runs: `train`, its stopping distributions, and what it reaches on real data."""

import numpy as np
import pytest
from scipy import stats

import rsgcore as rsg
from rsgcore.stopping import Custom, Gamma, StepWeighted, Tail, Uniform
from support import bits, examples, network, trained

NET = network([3, 4, 2], keep=0.7)
X, Y = examples(NET, 20)
DATA = rsg.Dataset(X, Y)

N = 12
K = np.arange(1, N + 1)


def step_weights(rates):
    return rates * (1 - 13 * rates / 16)


@pytest.mark.parametrize(
    ("stopping", "options", "weights"),
    [
        (Uniform(), {}, np.ones(N)),
        (Tail(4), {}, K > N - 4),
        (Gamma(3.5), {}, stats.gamma.pdf(K, 3.5, scale=N / 2.5)),
        (Custom(K % 3), {}, K % 3),
        (StepWeighted(), {"learning_rate": 1.2}, np.ones(N)),
        (
            StepWeighted(),
            {"learning_rate": [0.1, 1.15], "schedule": rsg.schedules.Power(0.9)},
            step_weights(1.15 / K**0.9),
        ),
    ],
    ids=["uniform", "tail", "gamma", "custom", "constant steps", "decaying steps"],
)
def test_the_stopping_iteration_follows_its_distribution(stopping, options, weights):
    options = {"iterations": N, "learning_rate": 0.1, "batch_size": 1, **options}
    draws = [
        rsg.train(NET, DATA, stopping=stopping, seed=seed, **options).stopped_at
        for seed in range(4000)
    ]
    counts, possible = np.bincount(draws, minlength=N + 1)[1:], weights > 0
    assert counts[possible].sum() == len(draws)
    expected = len(draws) * weights[possible] / weights.sum()
    assert stats.chisquare(counts[possible], expected).pvalue > 0.001


def test_a_stopped_run_is_the_first_r_minus_one_updates_of_any_run():
    run = rsg.train(NET, X, Y, iterations=90, learning_rate=0.1, stopping=Tail(50), seed=3)
    assert 40 < run.stopped_at == run.updates + 1
    assert (run.seed, run.learning_rate) == (3, 0.1)
    assert bits(run.network) == bits(trained(NET, DATA, run.updates))


def test_stopping_at_the_first_iteration_returns_the_initial_weights():
    run = rsg.train(NET, DATA, iterations=1, learning_rate=1, stopping=Uniform())
    assert (run.stopped_at, run.updates, bits(run.network)) == (1, 0, bits(NET))


def test_without_stopping_every_iteration_is_an_update_and_the_seed_repeats_them():
    run = rsg.train(NET, DATA, iterations=17, learning_rate=0.1)
    assert (run.updates, run.stopped_at) == (17, None)
    assert bits(run.network) == bits(trained(NET, DATA, 17, seed=run.seed))


def test_going_on_from_a_run_gives_the_bits_of_an_unbroken_one():
    options = {"learning_rate": 1, "batch_size": 7, "schedule": rsg.schedules.Power(1), "seed": 3}
    trainer = rsg.train(NET, DATA, iterations=10, **options).trainer()
    trainer.run(DATA, 15)
    assert bits(trainer.network) == bits(trained(NET, DATA, 25, **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stopping": Tail(11)}, "at least that many iterations"),
        ({"stopping": Custom([1, 2])}, "each of the 10 iterations, but has 2"),
        ({"stopping": StepWeighted(), "learning_rate": [0.1, 16 / 13]}, "below 16/13"),
        ({"stopping": Uniform(), "iterations": 0}, "iterations must be from 1"),
        ({"stopping": Uniform}, "one of rsgcore.stopping"),
        ({"iterations": -1}, "iterations must be from 0"),
        ({"iterations": 1e3}, "whole number"),
        ({"epochs": 3}, "no option 'epochs'.*stopping.*batch_size"),
        ({"y": Y}, "y must be left out"),
        ({"x": X}, "needs targets"),
        ({"net": [3, 4, 2]}, "rsgcore.Network"),
    ],
)
def test_train_refuses(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rsg.train(**{"net": NET, "x": DATA, "iterations": 10, "learning_rate": 1, **options})


@pytest.mark.parametrize(
    ("kind", "argument"),
    [
        (Tail, 0),
        (Gamma, 1),
        (Gamma, np.inf),
        *[(Custom, w) for w in ([], [0], [1, -1], [np.nan], [[1]])],
    ],
)
def test_a_bad_distribution_is_refused_at_once(kind, argument):
    with pytest.raises(ValueError, match=r"last|shape|weights"):
        kind(argument)


def test_a_loss_that_ends_finite_but_enormous_gives_a_warning():
    net = network([3, 1], output="linear")
    with pytest.warns(RuntimeWarning, match="training made the loss worse") as caught:
        rsg.train(net, DATA, iterations=10, learning_rate=2, seed=0)
    assert caught[0].filename == __file__


def test_the_warning_sees_rows_that_repeat_with_a_period():
    x = np.tile([[1, 0], [0, 10]], (1024, 1))  # only the odd rows blow up
    net = rsg.Network([2, 1], output="linear", bias=False).replace(weights=[[[0, 0]]])
    with pytest.warns(RuntimeWarning, match="made the loss worse"):
        rsg.train(net, x, np.arange(2048) % 2, iterations=5, learning_rate=0.1, seed=0)


def test_there_is_no_warning_if_only_a_sample_of_the_rows_got_worse():
    y = np.zeros(100_000)
    y[::2000] = 1  # so rare that most samples have none, and a loss of zero at the start
    net = rsg.Network([1, 1], output="linear").replace(weights=[[[0]]])
    for shift in range(5):
        data = rsg.Dataset(np.zeros((len(y), 1)), np.roll(y, shift))
        run = rsg.train(net, data, iterations=200, learning_rate=0.01, seed=0)
        assert run.network.biases[0] > 0


def test_a_decaying_step_weight_is_drawn_from_the_longest_run():
    options = {"learning_rate": 0.5, "schedule": rsg.schedules.Power(4), "seed": 0}
    assert rsg.train(NET, DATA, iterations=2**43, stopping=StepWeighted(), **options).updates < 100


def test_a_last_step_that_blows_up_is_a_divergence():
    with pytest.raises(rsg.DivergenceError) as caught:
        rsg.train(network([3, 1], output="linear"), DATA, iterations=1, learning_rate=1e30)
    assert caught.value.iteration == 1


@pytest.mark.parametrize("progress", [True, False, None])
def test_a_bar_is_drawn_when_asked_for_and_changes_no_bits(capsys, progress):
    run = rsg.train(NET, DATA, iterations=50, learning_rate=0.1, seed=3, progress=progress)
    assert ("50/50" in capsys.readouterr().err) == bool(progress)
    assert bits(run.network) == bits(trained(NET, DATA, 50))


@pytest.mark.parametrize(
    ("model", "options", "accuracy"),
    [
        ({"keep": [0.8, 0.5, 0.5], "box": 1.0}, {"learning_rate": 3.0}, 0.83),
        (
            {"keep": [1, 0.8, 0.8], "activation": "relu", "output": "softmax"},
            {"learning_rate": 0.001, "optimizer": "adam"},
            0.885,
        ),
    ],
    ids=["rsg", "adam"],
)
def test_fashion_mnist_reaches_its_accuracy(model, options, accuracy):
    try:
        split = rsg.datasets.load_fashion_mnist(download=False)
    except FileNotFoundError:
        pytest.skip("needs Fashion-MNIST: install Debian's dataset-fashion-mnist")
    net = rsg.Network([784, 256, 256, 10], seed=0, **model)
    run = rsg.train(net, split.x_train, split.y_train, iterations=12_000, seed=0, **options)
    assert (run.network.predict(split.x_test).argmax(axis=1) == split.y_test).mean() >= accuracy
