"""`solve` as a method of the run."""

import json
import pickle
import runpy
import shutil
import signal
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg
from support import bits

SMOOTH = {"activation": "tanh", "output": "linear", "dtype": "float64", "seed": 0}
NET = rsg.Network([2, 8, 8, 1], **SMOOTH)
_RNG = np.random.default_rng(0)
X = _RNG.uniform(-1, 1, (120, 2))
EXACT = np.sin(2 * X[:, 0]) * X[:, 1]
Y = EXACT + 0.1 * _RNG.normal(size=120)


def test_the_history_and_the_callback_see_each_iteration():
    seen = []
    watched = X[:30], EXACT[:30]
    run = rsg.solve(NET, X, Y, iterations=5, validation=watched, callback=lambda *a: seen.append(a))
    assert (run.updates, run.ended_by, list(run.history.updates)) == (5, "iterations", [*range(6)])
    networks = [NET, *(iterate.network for iterate, _ in seen)]
    np.testing.assert_allclose(run.history.loss, [net.evaluate(X, Y) for net in networks])
    assert list(run.history.validation_loss) == [net.evaluate(*watched) for net in networks]
    assert [(each.updates, len(history)) for each, history in seen] == [
        (k, k + 1) for k in range(1, 6)
    ]
    last = seen[-1][0]
    assert (last.predict(X) == run.network.predict(X)).all()
    assert last.weight_decay == run.weight_decay
    assert bits(run.network) == bits(rsg.solve(NET, X, Y, iterations=5, record_every=2).network)
    assert (run.network.x_lowest == X.min(axis=0)).all()


def test_the_history_has_the_gradient_with_the_decay():
    run = rsg.solve(NET, X, Y, iterations=2, weight_decay=0.01)
    gradient = run.network.gradient(X, Y)
    parts = [g + 0.01 * w for g, w in zip(gradient.weights, run.network.weights, strict=True)]
    expected = sum(np.square(part).sum() for part in [*parts, *gradient.biases])
    assert run.history.gradient_norm2[-1] == pytest.approx(expected)


def test_a_run_says_why_it_stopped():
    assert rsg.solve(NET, X, Y).ended_by == "convergence"
    assert rsg.solve(NET, X, Y, callback=lambda at, _: at.updates == 3).ended_by == "callback"
    assert bits(rsg.solve(NET, X, Y, iterations=0).network) == bits(NET)
    assert rsg.train(NET, X, Y, iterations=3, learning_rate=0.1).ended_by == "iterations"
    run = rsg.solve(NET, X[:60], Y[:60], weight_decay=0, validation=(X[60:], Y[60:]), patience=5)
    assert (run.ended_by, run.updates) == ("patience", run.history.updates[-1] - 5)
    assert run.network.evaluate(X[60:], Y[60:]) == run.history.validation_loss.min()


def test_a_run_that_is_cut_past_the_best_decay_returns_the_best():
    whole = rsg.solve(NET, X, Y)
    watched = X, EXACT
    cut = rsg.solve(NET, X, Y, iterations=len(whole.history) - 3, validation=watched)
    assert (cut.updates, cut.weight_decay) == (whole.updates, whole.weight_decay)
    assert bits(cut.network) == bits(whole.network)
    assert cut.validation_loss == whole.network.evaluate(*watched)


@pytest.mark.parametrize("options", [{}, {"weight_decay": 1e-4}, {"runs": 2}])
def test_a_run_that_resumes_at_every_seventh_iteration_has_the_same_bits(options, tmp_path):
    whole = rsg.solve(NET, X, Y, iterations=300, seed=1, **options)
    for limit in range(6, 301, 7):
        run = rsg.solve(NET, X, Y, iterations=limit, seed=1, checkpoint=tmp_path / "a", **options)
    assert (bits(run.network), run.ended_by) == (bits(whole.network), whole.ended_by)
    assert list(run.history.loss) == list(whole.history.loss)
    assert isinstance(rsg.load(tmp_path / "a"), rsg.Network)


def test_the_checkpoint_of_another_run_is_refused(tmp_path):
    solved, trained = {"checkpoint": tmp_path / "s"}, {"checkpoint": tmp_path / "t"}
    rsg.solve(NET, X, Y, iterations=2, **solved)
    rsg.train(NET, X, Y, iterations=2, learning_rate=0.5, **trained)
    with pytest.raises(ValueError, match="differs in weight_decay"):
        rsg.solve(NET, X, Y, weight_decay=0, **solved)
    with pytest.raises(ValueError, match=r"differs in .*optimizer"):
        rsg.solve(NET, X, Y, **trained)
    with pytest.raises(ValueError, match=r"differs in .*optimizer"):
        rsg.train(NET, X, Y, iterations=2, learning_rate=0.5, **solved)


def test_a_stored_checkpoint_ends_as_the_unbroken_run_did(tmp_path):
    fixtures = Path(__file__).parents[2] / "fixtures"
    maker = runpy.run_path(str(fixtures / "make_solver.py"))
    run = maker["solved"](shutil.copy(fixtures / "solver/checkpoint.safetensors", tmp_path))
    expected = json.loads((fixtures / "solver/expected.json").read_text())
    np.testing.assert_allclose(run.network.predict(maker["X"]), expected, atol=1e-8)


def test_ctrl_c_inside_an_iteration_keeps_the_run_and_its_checkpoint(tmp_path):
    net, x = rsg.Network([2, 30, 30, 1], **SMOOTH), np.tile(X, (25, 1))
    y, options = np.tile(EXACT, 25), {"checkpoint": tmp_path / "run", "seed": 0}

    def soon(iterate, _):
        if iterate.updates == 1:
            signal.setitimer(signal.ITIMER_REAL, 0.02)

    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            rsg.solve(net, x, y, callback=soon, **options)
    finally:
        signal.signal(signal.SIGALRM, usual)
    run = caught.value.run
    assert run.ended_by == "interruption"
    assert bits(run.network) == bits(rsg.solve(net, x, y, iterations=run.updates).network)
    resumed = rsg.solve(net, x, y, callback=lambda *_: True, **options)
    assert bits(resumed.network) == bits(rsg.solve(net, x, y, iterations=run.updates + 1).network)


def test_jobs_have_the_bits_of_runs_alone_here_and_in_other_processes():
    jobs = [
        rsg.Job(NET, rows=slice(80), standardize=True, method="solve"),
        rsg.Job(NET, iterations=20, learning_rate=0.1, seed=0),
    ]
    alone = rsg.solve(NET.standardized(X[:80], Y[:80]), X[:80], Y[:80])
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for executor in (None, pool):
            run, _ = rsg.train_many(pickle.loads(pickle.dumps(jobs)), X, Y, executor=executor)
            assert (bits(run.network), run.weight_decay) == (
                bits(alone.network),
                alone.weight_decay,
            )
    with pytest.raises(TypeError, match="learning_rate"):
        rsg.Job(NET, method="solve", learning_rate=0.1)
    with pytest.raises(ValueError, match="method"):
        rsg.Job(NET, method="newton")


def test_the_bar_counts_without_a_total(capsys):
    run = rsg.solve(NET, X, Y, progress=True)
    shown = capsys.readouterr().err
    assert "solving: 0step" in shown
    assert f"{len(run.history) - 1}/{len(run.history) - 1}" in shown


def test_a_solved_run_has_no_trainer():
    with pytest.raises(TypeError, match="solve has no trainer"):
        rsg.solve(NET, X, Y, iterations=1).trainer()


@pytest.mark.parametrize(
    ("changed", "options", "message"),
    [
        ({"keep": [1, 0.9, 1]}, {}, "dropout"),
        ({"box": 5}, {}, "box"),
        ({"max_norm": 5}, {}, "max_norm"),
        ({"loss": "absolute"}, {}, "absolute loss has none"),
        ({"decay_factors": {"weights.1": 0}}, {}, "decay_factors"),
        ({}, {"device": "cuda"}, "GPU"),
        ({}, {"weight_decay": "often"}, "weight_decay"),
        ({}, {"weight_decay": -1}, "weight_decay"),
        ({}, {"jacobian_weight": np.nan}, "jacobian_weight"),
        ({}, {"iterations": -1}, "iterations"),
        ({}, {"patience": 3}, "validation"),
    ],
)
def test_what_it_cannot_honour_is_refused(changed, options, message):
    with pytest.raises(ValueError, match=message):
        rsg.solve(NET.replace(**changed), X, Y, **options)


def test_other_models_huge_targets_and_no_observation_are_refused():
    with pytest.raises(ValueError, match="embedding"):
        rsg.solve(rsg.Network([2, 3, 1], embedding=rsg.Embedding(X), **SMOOTH), X, Y)
    with pytest.raises(ValueError, match="autoencoder"):
        rsg.solve(rsg.Autoencoder(2, 3, output="linear"), X)
    with pytest.raises(ValueError, match="standardize"):
        rsg.solve(NET, X, Y * 1e200)
    with pytest.raises(ValueError, match="nothing to fit"):
        rsg.solve(NET, rsg.Dataset(X, jacobian=X), jacobian_weight=0)
