"""`learning_rate="auto"`."""

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore import _core
from support import autoencoder, bits, network

DIGITS = rsg.datasets.load_digits()
X, Y = DIGITS.x_train, DIGITS.y_train
PROBLEMS = {
    "sigmoid": (network([64, 30, 10], keep=0.8, box=1), X, Y),
    "relu": (network([64, 30, 10], activation="relu", output="softmax"), X, Y),
    "values": (network([32, 30, 32], activation="tanh", output="linear"), X[:, :32], X[:, 32:]),
    "autoencoder": (autoencoder(64, 12, keep=0.7), X, None),
}


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_rate_is_the_references_and_the_run_is_the_one_at_that_rate(name, optimizer):
    net, x, y = PROBLEMS[name]
    net, options = (
        net.replace(dtype="float64"),
        {"iterations": 500, "optimizer": optimizer, "seed": 4},
    )
    rates = []
    run = rsg.train(net, x, y, callback=lambda own, _: rates.append(own.learning_rate), **options)
    assert rates[0] == pytest.approx(rsg.reference.choose_rate(net, x, y, **options))
    assert bits(run.network) == bits(
        rsg.train(net, x, y, learning_rate=run.learning_rate, **options).network
    )


@pytest.mark.filterwarnings("ignore:.*made the loss worse")
@pytest.mark.parametrize("name", PROBLEMS)
def test_it_ends_no_worse_than_the_second_best_of_a_grid(name):
    net, x, y = PROBLEMS[name]
    rates, seeds = ["auto", *np.logspace(-2.5, 1, 8)], range(4)  # a last iterate is noisy
    jobs = [rsg.Job(net, iterations=2000, learning_rate=r, seed=s) for r in rates for s in seeds]
    runs = rsg.train_many(jobs, x, y, errors="return")
    losses = [run.network.evaluate(x, y) if isinstance(run, rsg.Run) else np.inf for run in runs]
    auto, *grid = np.reshape(losses, (len(rates), -1)).mean(axis=1)
    assert auto <= sorted(grid)[1]


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize(("x_size", "y_size"), [(1e3, 1e6), (1e-4, 1), (0, 1), (1, 0)])
def test_it_copes_with_any_scale(x_size, y_size, optimizer):
    net, x, y = (
        network([32, 20, 1], activation="relu", output="linear"),
        X[:, :32] * x_size,
        X[:, 36] * y_size,
    )
    assert rsg.train(net, x, y, iterations=500, optimizer=optimizer, seed=0).network.evaluate(
        x, y
    ) < 0.7 * net.evaluate(x, y)


@pytest.mark.parametrize("iterations", [0, 1, 30])
def test_it_copes_with_nothing_to_learn(iterations):
    net = rsg.Network([2, 1], output="linear", bias=False)
    run = rsg.train(net, np.zeros((3, 2)), np.zeros(3), iterations=iterations)
    assert bits(run.network) == bits(net)
    assert 1e-3 < run.learning_rate < 10


def test_a_rate_that_blows_up_after_the_pilots_is_lowered(monkeypatch):
    monkeypatch.setattr(_core, "choose_rate", lambda *_: 10.0)
    net, x, y = PROBLEMS["values"]
    run = rsg.train(net, x, y, iterations=300, seed=0)
    assert run.learning_rate < 1
    assert bits(run.network) == bits(
        rsg.train(net, x, y, iterations=300, learning_rate=run.learning_rate, seed=0).network
    )


def deep_and_narrow(seed):
    return rsg.Network([64, *[16] * 8, 10], activation="relu", output="softmax", seed=seed)


DYING = {"iterations": 1000, "optimizer": "momentum"}


def test_no_seed_of_a_deep_narrow_network_ends_dead():
    jobs = [rsg.Job(deep_and_narrow(seed), seed=seed, **DYING) for seed in range(30)]
    for run in rsg.train_many(jobs, X, Y):
        assert (run.network.predict(DIGITS.x_test).argmax(axis=1) == DIGITS.y_test).mean() > 0.8


@pytest.mark.parametrize(
    ("objective", "y"),
    [
        ({"output": "linear"}, X[:, 36] * 3 + 5),
        ({"output": "linear", "loss": "hinge"}, Y < 3),
        ({"output": "sigmoid", "loss": "log"}, Y < 3),
        ({"output": "sigmoid"}, np.c_[Y < 3, Y % 2]),
        ({"output": "softmax"}, Y % 3),
        ({"output": "exp"}, Y),
    ],
)
def test_no_constant_prediction_beats_the_one_that_marks_a_run_as_dead(objective, y):
    outputs = 3 if objective["output"] == "softmax" else y.size // len(y)
    net = rsg.Network([1, outputs], dtype="float64", seed=0, **objective)
    data = rsg.Dataset(np.zeros((200, 1)), y[:200], np.arange(200) % 4)
    trainer = rsg.Trainer(net, learning_rate=0.1, schedule=rsg.schedules.Cosine(3000), seed=0)
    trainer.run(data, 3000)
    least = trainer._core.sampled_loss(data._core, 200, None)
    assert trainer._core.constant_loss(data._core) == pytest.approx(least, rel=2e-3)


def test_a_restart_depends_on_neither_the_history_nor_a_checkpoint(tmp_path):
    net, options, rates = deep_and_narrow(8), DYING | {"seed": 8}, set()
    run = rsg.train(net, X, Y, callback=lambda own, _: rates.add(own.learning_rate), **options)
    assert run.learning_rate < max(rates)
    assert bits(rsg.train(net, X, Y, record_every=1000, **options).network) == bits(run.network)
    paused = set()

    def pause_each_attempt_once(trainer, _):
        new = trainer.updates == 990 and trainer.learning_rate not in paused
        return new and not paused.add(trainer.learning_rate)

    options |= {"checkpoint": tmp_path / "run", "callback": pause_each_attempt_once}
    runs = [rsg.train(net, X, Y, **options) for _ in range(len(rates) + 1)]
    assert (paused, bits(runs[-1].network)) == (rates, bits(run.network))


def test_if_lower_rates_do_worse_the_first_stands(monkeypatch):
    """With nothing to learn it looks dead at every rate, and the lowest hardly move the bias."""
    monkeypatch.setattr(_core, "choose_rate", lambda *_: 0.025)
    net, x, y = network([1, 1], output="linear"), np.zeros((200, 1)), 30 + Y[:200] % 2
    rates, options = [], {"iterations": 300, "record_every": 300, "seed": 0}
    run = rsg.train(net, x, y, callback=lambda own, _: rates.append(own.learning_rate), **options)
    assert run.learning_rate == rates[0] == rates[-1] > min(rates)
    assert run.network.evaluate(x, y) < 1.1 * y.var()


@pytest.mark.parametrize("seed", range(4))
def test_targets_that_are_mostly_noise_are_fitted_as_by_least_squares(seed):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, (20_000, 1))
    y = x * (1 + rng.normal(size=x.shape))
    net = rsg.Network([1, 1], output="linear", seed=seed).standardized(x, y)
    run = rsg.train(net, x, y, iterations=3000, schedule=rsg.schedules.Cosine(3000), seed=seed)
    explained = np.corrcoef(x.T, y.T)[0, 1] ** 2
    assert 1 - run.network.evaluate(x, y) > 0.9 * explained


def test_a_loss_of_zero_is_no_reason_to_fail():
    x, y = np.random.default_rng(0).random((50, 2)), np.full(50, 7.0)
    net = rsg.Network([2, 3, 1], output="linear", seed=0).standardized(x, y)
    assert (rsg.train(net, x, y, iterations=200, seed=0).network.predict(x) == 7).all()


def test_a_run_that_its_callback_ended_is_not_started_again():
    net, x, y = PROBLEMS["relu"]
    calls = []

    def wreck(trainer, _):
        calls.append(trainer.updates)
        trainer.learning_rate = 1e3
        return trainer.updates >= 20

    with pytest.warns(RuntimeWarning, match="made the loss worse"):
        rsg.train(net, x, y, iterations=1000, seed=0, callback=wreck)
    assert calls == [10, 20]


def test_a_blow_up_that_uses_up_the_patience_lowers_the_rate_too(monkeypatch):
    monkeypatch.setattr(_core, "choose_rate", lambda *_: 2.0)
    net = network([64, 10], output="linear")
    options = {"validation": (X, Y), "patience": 2, "record_every": 1, "seed": 0}
    run = rsg.train(net, X, Y, iterations=100, **options)
    assert run.learning_rate < 0.3
    assert run.validation_loss < net.evaluate(X, Y)


def test_one_rate_serves_all_runs_on_any_number_of_threads():
    net, x, y = PROBLEMS["sigmoid"]
    alone = rsg.train(net, x, y, iterations=300, seed=1, threads=1)
    run = rsg.train(net, x, y, iterations=300, seed=1, runs=3, select="loss")
    assert {each.learning_rate for each in run.candidates} == {alone.learning_rate}
    assert bits(run.candidates[0].network) == bits(alone.network)


def test_it_stays_inside_what_step_weighted_stopping_allows():
    net, x, y = PROBLEMS["sigmoid"]
    assert rsg.train(net, x, y, iterations=1000, seed=0).learning_rate > 16 / 13
    assert (
        rsg.train(
            net, x, y, iterations=1000, seed=0, stopping=rsg.stopping.StepWeighted()
        ).learning_rate
        < 16 / 13
    )


def test_each_layer_of_pretraining_gets_its_own_rate():
    run = rsg.pretrain(network([64, 30, 12, 10], activation="relu"), X, iterations=300, seed=0)
    assert run.learning_rate == tuple(stage.learning_rate for stage in run.stages)
    assert all(stage.history.loss[-1] < stage.history.loss[0] / 2 for stage in run.stages)


@pytest.mark.parametrize("seed", [12, 14, 25])
def test_a_trained_network_is_not_given_a_vanishing_rate(seed):
    """Each lower rate scores a little better, for ever."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4))
    data = rsg.Dataset(x, rng.poisson(np.exp(x[:, 0] / 2)))
    net = rsg.Network([4, 1], output="exp", seed=0)
    net = rsg.train(net, data, iterations=3000, learning_rate=0.02, seed=0).network
    assert rsg.train(net, data, iterations=300, seed=seed).learning_rate > 1e-4
