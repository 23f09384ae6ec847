"""`patience` and `callback`."""

import numpy as np
import pytest

import rsgcore as rsg
from support import bits, network, trained

RNG = np.random.default_rng(0)
X = RNG.normal(size=(230, 6))
Y = X[:, 0] + RNG.normal(size=230)  # 30 noisy rows are soon overfitted
DATA, HELD_OUT = rsg.Dataset(X[:30], Y[:30]), (X[30:], Y[30:])
NET = network([6, 30, 1], activation="tanh", output="linear")
STEPS = {"learning_rate": 0.003, "optimizer": "adam", "seed": 3}
OPTIONS = {"record_every": 5, "validation": HELD_OUT, **STEPS}


def test_patience_stops_and_returns_the_best_point():
    run = rsg.train(NET, DATA, iterations=5000, patience=4, **OPTIONS)
    losses = run.history.validation_loss
    assert 0 < losses.argmin() == len(losses) - 5
    assert run.updates == run.history.updates[-5]
    assert run.validation_loss == losses.min() == run.network.evaluate(*HELD_OUT)
    trainer = run.trainer()
    trainer.run(DATA, 7)
    assert bits(trainer.network) == bits(trained(NET, DATA, run.updates + 7, **STEPS))


@pytest.mark.parametrize("iterations", [8, 503])
def test_the_best_is_returned_even_if_patience_lasts(iterations):
    run = rsg.train(NET, DATA, iterations=iterations, patience=10**6, **OPTIONS)
    assert run.history.updates[-1] == iterations
    assert run.updates == run.history.updates[run.history.validation_loss.argmin()]
    assert bits(run.network) == bits(trained(NET, DATA, run.updates, **STEPS))


def test_each_candidate_has_its_own_best():
    stoppings = [rsg.stopping.Custom(np.arange(500) == 7), None]
    run = rsg.train(NET, DATA, iterations=500, patience=4, stopping=stoppings, runs=2, **OPTIONS)
    for each in run.candidates:
        alone = rsg.train(
            NET,
            DATA,
            iterations=500,
            patience=4,
            stopping=each.stopping,
            **OPTIONS | {"seed": each.seed},
        )
        assert bits(each.network) == bits(alone.network)
        assert each.loss == each.network.evaluate(X[:30], Y[:30])


def test_a_run_that_never_gains_says_so():
    with pytest.warns(RuntimeWarning, match="never fell"):
        run = rsg.train(NET, DATA, iterations=99, patience=2, **OPTIONS | {"learning_rate": 30})
    assert bits(run.network) == bits(NET)


def test_a_callback_sees_every_point_and_changes_no_bits():
    seen = []

    def callback(trainer, history):
        seen.append((trainer.updates, history.updates[-1], len(history)))
        assert trainer.network.evaluate(*HELD_OUT) == history.validation_loss[-1]

    run = rsg.train(NET, DATA, iterations=12, callback=callback, **OPTIONS)
    assert seen == [(5, 5, 2), (10, 10, 3), (12, 12, 4)]
    assert bits(run.network) == bits(trained(NET, DATA, 12, **STEPS))


def test_a_callback_keeps_its_spacing_when_the_history_is_thinned():
    seen = []
    rsg.train(
        NET,
        DATA,
        iterations=4200,
        record_every=1,
        callback=lambda trainer, _: seen.append(trainer.updates),
        **STEPS,
    )
    assert seen == list(range(1, 4201))


def test_a_callback_may_change_the_rate_and_end_the_run():
    def callback(trainer, history):
        trainer.learning_rate /= 2
        return trainer.updates == 10

    run = rsg.train(NET, DATA, iterations=99, callback=callback, **OPTIONS)
    by_hand = rsg.Trainer(NET, **STEPS)
    for _ in range(2):
        by_hand.run(DATA, 5)
        by_hand.learning_rate /= 2
    assert bits(run.network) == bits(by_hand.network)
    assert (run.learning_rate, run.trainer().learning_rate) == (0.003, 0.00075)


@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize("kind", [KeyError, SystemExit])
def test_a_callbacks_error_carries_the_run_so_far(kind, runs):
    def callback(trainer, history):
        if trainer.updates == 10:
            raise kind

    with pytest.raises(kind) as caught:
        rsg.train(NET, DATA, iterations=99, callback=callback, runs=runs, **OPTIONS)
    run = caught.value.run
    assert 10 in [each.updates for each in (run, *run.candidates)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patience": 3}, "needs rows to watch"),
        ({"patience": 0}, "patience must be from 1"),
        ({"callback": 3}, "callback must be a function"),
    ],
)
def test_train_refuses(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rsg.train(NET, DATA, iterations=5, **STEPS, **options)


def test_a_divergence_carries_the_best_that_patience_kept_even_from_a_job():
    net = rsg.Network([1, 1], output="linear", seed=0)
    rows = np.arange(8.0)[:, None], np.arange(8.0)

    def wreck(trainer, _):
        trainer.learning_rate = 1e-3 if trainer.updates < 30 else 1e30

    options = {"validation": rows, "patience": 99, "record_every": 10, "callback": wreck}
    job = rsg.Job(net, iterations=100, learning_rate=1e-3, seed=0, **options)
    (error,) = rsg.train_many([job], *rows, errors="return")
    assert isinstance(error, rsg.DivergenceError)
    assert error.run.updates == 30
    assert error.run.validation_loss == error.run.network.evaluate(*rows) < net.evaluate(*rows)
