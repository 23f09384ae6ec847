"""Fits that are interrupted, blow up, overflow or stall."""

import itertools
import pickle
import signal

import numpy as np
import pytest
from scipy import sparse
from sklearn import neural_network
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import rsgcore as rsg
from rsgcore import _core
from rsgcore.estimators import DenoisingAutoencoder, MLPClassifier, MLPRegressor, _descent
from support import bits

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(1, 1, size=(150, 4))
Y = X @ [1, 2, -1, 0.5]
LABELS = Y > 2.5


def fail_at(monkeypatch, method, call, error):
    """Makes that call of a method of the core's trainer raise the error, counting from 1."""
    calls, original = itertools.count(1), getattr(_core.Trainer, method)

    def failing(*arguments):
        if next(calls) == call:
            raise error
        return original(*arguments)

    monkeypatch.setattr(_core.Trainer, method, failing)


def test_ctrl_c_inside_an_epoch_is_raised_again_and_leaves_a_fitted_model(monkeypatch):
    def timed(*arguments):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
        return epoch(*arguments)

    epoch = _descent.Descent.epoch
    monkeypatch.setattr(_descent.Descent, "epoch", timed)
    model = MLPRegressor(hidden_layer_sizes=(500, 500), batch_size=1, max_iter=1, random_state=0)
    x = np.random.default_rng(0).normal(size=(100_000, 2))
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(x, x[:, 0])
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert model.n_iter_ == 0
    assert model._paused.state.updates > 0
    assert model.predict(x[:5]).shape == (5,)


@pytest.mark.parametrize(
    "model",
    [
        MLPClassifier(),
        MLPClassifier(solver="lbfgs"),
        MLPRegressor(solver="sgd", early_stopping=True),
        MLPRegressor(solver="lbfgs"),
        DenoisingAutoencoder(),
    ],
)
def test_ctrl_c_keeps_the_iterations_that_were_made(model, monkeypatch):
    model = clone(model).set_params(random_state=0)
    method = "projected_gradient" if model.solver == "lbfgs" else "epoch"
    fail_at(monkeypatch, method, 6, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, LABELS)
    shorter = clone(model).set_params(max_iter=model.n_iter_).fit(X, LABELS)
    assert 0 < model.n_iter_ < 6
    assert (bits(model.network_), model.loss_) == (bits(shorter.network_), shorter.loss_)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor, DenoisingAutoencoder])
def test_ctrl_c_in_partial_fit_is_raised_again(kind, monkeypatch):
    model = kind(max_iter=1, random_state=0).fit(X, LABELS)
    fail_at(monkeypatch, "epoch", 1, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, LABELS)


def test_ctrl_c_in_pretraining_changes_nothing(monkeypatch):
    model = MLPClassifier(pretrain=True, random_state=0)
    fail_at(monkeypatch, "epoch", 2, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, LABELS)
    assert vars(model).keys() == model.get_params().keys()


def test_ctrl_c_ends_a_grid_search(monkeypatch):
    fail_at(monkeypatch, "epoch", 2, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(MLPRegressor(max_iter=3, random_state=0), {"alpha": [0, 1]}).fit(X, Y)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("hidden", [100, 3])  # few units die before anything overflows
def test_sgd_on_unscaled_data_diverges(hidden, dtype, early_stopping, seed):
    model = MLPRegressor(hidden_layer_sizes=hidden, solver="sgd", early_stopping=early_stopping)
    with pytest.raises(rsg.DivergenceError, match="lower learning_rate_init"):
        model.set_params(random_state=seed).fit((X * 1e3).astype(dtype), Y * 1e6)
    assert vars(model).keys() == model.get_params().keys()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (MLPRegressor(solver="sgd", max_iter=1), X * 1e3, Y * 1e6),  # in its only step
        (MLPRegressor(learning_rate_init=10), X, Y),
        (MLPClassifier(solver="sgd"), X * 1e4, LABELS),
        (MLPClassifier(solver="sgd", early_stopping=True), X * 1e4 + 1e6, Y.round() % 3),
        (DenoisingAutoencoder(solver="sgd", max_iter=1), X * 1e3, None),
    ],
)
def test_a_blow_up_that_stays_finite_is_a_divergence(model, x, y, form):
    with pytest.raises(rsg.DivergenceError, match="The loss rose from") as caught:
        clone(model).set_params(random_state=0).fit(form(x), y)
    assert isinstance(caught.value, ValueError)


def test_a_blow_up_that_sinks_back_to_the_mean_is_a_divergence():
    options = {"hidden_layer_sizes": 3, "solver": "sgd", "batch_size": 5, "alpha": 0}
    x, y = np.abs(X) * 1e3, Y * 1e3
    peer = neural_network.MLPRegressor(**options, random_state=0).fit(x, y)
    assert peer.loss_ == pytest.approx(y.var() / 2, rel=0.1)
    with pytest.raises(rsg.DivergenceError, match="The loss rose from"):
        MLPRegressor(**options, random_state=0).fit(x, y)


def test_a_blow_up_over_many_calls_of_partial_fit_is_a_divergence():
    model = MLPRegressor(hidden_layer_sizes=(), solver="sgd", momentum=0, random_state=0)
    model.set_params(learning_rate_init=0.6)
    for _ in range(30):
        before = pickle.dumps(model)
        try:
            model.partial_fit(X, Y)
        except rsg.DivergenceError:
            break
    assert 3 < len(model.loss_curve_) < 15
    assert pickle.dumps(model) == before


def test_an_overflow_in_the_validation_score_is_a_divergence():
    model = MLPRegressor("poisson", solver="sgd", early_stopping=True, random_state=0)
    with pytest.raises(rsg.DivergenceError, match="non-finite values at update 1"):
        model.fit(X, np.abs(Y) * 1e6)


def test_a_fit_that_recovers_from_a_spike_is_kept():
    model = MLPRegressor(learning_rate_init=0.1, batch_size=10, n_iter_no_change=30, random_state=0)
    start = clone(model).set_params(learning_rate_init=1e-20, max_iter=1).fit(X * 30, Y).loss_
    model.set_params(max_iter=2000).fit(X * 30, Y)
    assert max(model.loss_curve_) > 10 * start
    assert model.n_iter_ < 2000
    assert model.score(X * 30, Y) > 0.9


def test_a_classifier_that_is_too_sure_but_mostly_right_is_kept():
    model = MLPClassifier(learning_rate_init=0.1, early_stopping=True, random_state=0)
    start = clone(model).set_params(learning_rate_init=1e-20).fit(X * 1e3, LABELS).loss_
    assert max(model.fit(X * 1e3, LABELS).loss_curve_) > 10 * start
    assert model.network_.evaluate(X * 1e3, LABELS) > np.log(2)
    assert model.score(X * 1e3, LABELS) > 0.7


def test_harder_rows_an_outlier_and_a_heavy_penalty_are_no_divergence():
    model = MLPRegressor(random_state=0).partial_fit(X, Y).partial_fit(X, Y * 1e6)
    assert model.loss_curve_[1] > 1e9 * model.loss_curve_[0]
    for row in (0, 1499):
        x, y = np.tile(X, (10, 1)), np.tile(Y, 10)
        y[row] = 1e8
        assert MLPRegressor(tol=1e12, random_state=0).fit(x, y).n_iter_ == 12
    assert MLPRegressor(alpha=1e6, tol=1e6, random_state=0).fit(X, Y).n_iter_ == 12


def poisson_slope(reach, seed):
    """Where log y is 1.5 at x = reach. The first trial step, of length 1, is far too long."""
    x = np.linspace(-1, 1, 21)[:, None]
    model = MLPRegressor("poisson", (), solver="lbfgs", alpha=0, max_iter=1, warm_start=True)
    model.set_params(random_state=seed).fit(x, np.ones(21)).coefs_[0][:] = 0
    return model.set_params(max_iter=100).fit(x * reach, np.exp(1.5 * x[:, 0])).coefs_[0].item()


def test_lbfgs_backs_off_from_a_step_that_overflows():
    assert [poisson_slope(1500, seed) for seed in range(300)] == pytest.approx([0.001] * 300, 1e-3)


def test_lbfgs_goes_on_after_one_short_step():
    assert [poisson_slope(600, seed) for seed in range(50)] == pytest.approx([0.0025] * 50, 1e-3)


def test_lbfgs_stops_where_scikit_learn_does_if_the_loss_has_settled():
    options = {"hidden_layer_sizes": (), "solver": "lbfgs", "tol": 0, "alpha": 9, "random_state": 0}
    mine, peer = (kind(**options).fit(X, Y) for kind in (MLPRegressor, neural_network.MLPRegressor))
    assert mine.n_iter_ == peer.n_iter_ < 50
    np.testing.assert_allclose(mine.coefs_[0], peer.coefs_[0], rtol=1e-9)


@pytest.mark.parametrize("call", [1, 3])
def test_lbfgs_passes_on_an_error_that_is_no_overflow(call, monkeypatch):
    fail_at(monkeypatch, "projected_gradient", call, ValueError("the gradient overflowed, it says"))
    with pytest.raises(ValueError, match="it says"):
        MLPRegressor(solver="lbfgs", random_state=0).fit(X, Y)


def test_lbfgs_cannot_start_from_an_overflow():
    with pytest.raises(rsg.DivergenceError, match="initial loss overflowed"):
        MLPRegressor(solver="lbfgs", random_state=0).fit(X, Y * 1e200)
